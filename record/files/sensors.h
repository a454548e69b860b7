/* Sysfs files that each hold one number for a core, die or socket. */
#pragma once

#include "record/files/gauge.h"

/* Where a number is. A path can change when CPUs come and go, but the rows and the unit do not. */
struct sensor_site {
    unsigned rows; /* A bit for each row that the number feeds. */
    enum scope unit;
    int32_t cpu;   /* Any in that unit. */
    int64_t limit; /* The source's own: a wrap point or a critical temperature. */
};

struct sensor {
    struct sensor_site site;
    char *path;
    int fd;
    struct gauge gauge;
    /* For a source that has to follow the number between samples. */
    int64_t last, last_ns;
    uint64_t total;
};

struct sensors {
    struct file_pmu pmu;
    const char *what; /* For a notice: "the energy counters". */
    /* Calls sensors_found for each file that the host has now. */
    void (*scan)(struct sensors *, struct session *);

    ARRAY(struct sensor) list;
    struct map known;
    bool scanned;
};

void sensors_found(struct sensors *, const struct session *, struct sensor_site, const char *path,
                   ...) PRINTF_LIKE(4, 5);
/* An online CPU with the kernel's numbers for its socket, die and core, or UNKNOWN. The last two
 * may be UNKNOWN, for any. `cursor` starts at 0, and makes searches in rising order cheap. */
int32_t find_cpu(const struct session *, int32_t socket, int32_t die, int32_t core, size_t *cursor);

/* A source's hooks, for a state that starts with a struct sensors. */
enum offer sensors_offer(void *self, struct session *, const struct request *, struct cause *);
int sensors_open(void *self, struct session *, struct error *);
void sensors_refresh(void *self, struct session *);
void sensors_close(void *self);
