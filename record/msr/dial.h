/* A register that is only read: a count, an energy or a temperature, as a profile describes it. */
#pragma once

#include "record/files/gauge.h"
#include "record/msr/described.h"

struct dial {
    struct file_pmu pmu; /* With one row. */
    struct file_event events[2];
    const struct spec *spec;
    uint32_t address, limit;
    uint64_t shift, mask, valid;
    bool zero_is_real;
    double most_per_ns; /* More than a count can gain. */
};

/* One dial on one core or socket. */
struct needle {
    const struct dial *dial;
    int32_t cpu; /* The one that it is read through. */
    struct gauge gauge;
    bool still; /* It has been reported as standing still. */
    bool known; /* Whether `last` is a reading. */
    uint64_t last, total;
    int64_t read_ns, moved_ns;
};

/* Reads its units and a first value on one CPU. Fails if the register is absent or not real. */
bool dial_open(struct dial *, struct description, int fd, struct cause *);
double dial_soonest_wrap_ns(const struct dial *);
/* Brings `total` up to date, or else makes the present interval missing. Returns whether the
 * register could be read, so that the next interval can start here. */
bool needle_follow(struct needle *, struct session *, int fd, int64_t time_ns);
