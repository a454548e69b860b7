/* A CPU's core counters as its profile describes them, and which event goes on which. */
#pragma once

#include "record/msr/described.h"
#include "record/plan/notices.h"
#include "record/plan/plan.h"

enum {
    MOST_GENERAL = 8,
    MOST_FIXED = 3,
    SLOT_COUNT = MOST_GENERAL + MOST_FIXED, /* A slot is a counter: general ones come first. */
};

#define GENERAL_SLOTS ((1U << MOST_GENERAL) - 1)

/* A general counter's setting is its selector. A fixed one's is four bits of a shared register. */
enum {
    SELECT_USER = 1 << 16,
    SELECT_KERNEL = 1 << 17,
    SELECT_INTERRUPT = 1 << 20,
    SELECT_ENABLE = 1 << 22,
    FIXED_KERNEL = 1,
    FIXED_USER = 2,
    FIXED_INTERRUPT = 8,
    FIXED_BITS = 4,
};

struct layout {
    struct pmu pmu;
    uint32_t select, count, stride;
    uint32_t write;  /* Where a general count is written whole, or 0. */
    uint32_t enable; /* The register that gates all counters, or 0. */
    uint32_t control, fixed_count;
    unsigned general, fixed, bits;
    unsigned usual; /* The slots of an event that no rule names. */
    bool smt;
    struct descriptions rules;
};

/* What an event needs of a counter. */
struct demand {
    struct counter *counter;
    uint64_t selector;
    unsigned slots; /* A bit for each that can take it. */
};

/* Events that are on the counters together, and are one group on each CPU. */
struct turn {
    struct demand *in[SLOT_COUNT];
};

/* The first turn holds the fixed counters, and always runs. The others share the general ones. */
struct schedule {
    ARRAY(struct turn) turns;
    unsigned slots; /* Those that any turn uses. */
};

/* Returns false if the profile does not describe the counters. */
bool layout_read(struct layout *, const struct profile *, const struct host *);
void layout_free(struct layout *);
/* Fills in the counter as the perf source would store it, and the demand; or else the cause. */
bool layout_encode(const struct layout *, const struct profile *, const struct spec *,
                   struct counter *, struct demand *, struct cause *);

/* Keeps the events of one wish in one turn where they fit. */
struct schedule schedule_make(struct demand *, size_t count);
/* What a slot is set to for an event, or 0 for NULL. */
uint64_t slot_setting(unsigned slot, const struct demand *);
