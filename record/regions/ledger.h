/* The recorder's own copy of what the board says, by region. It trusts nothing there. */
#pragma once

#include "record/regions/parts.h"

struct booked_region {
    const char *name;
    uint64_t gains[TOTALS_MOST]; /* Since the last sample. */
    uint64_t uncounted, open, strays;
    struct booked_part *parts;
};

struct booked_tally {
    size_t region; /* MAP_ABSENT until it has a name. */
    uint64_t *totals;
};

struct ledger {
    struct board *board;
    struct parts parts;
    ARRAY(struct booked_tally) tallies;
    ARRAY(struct booked_region) regions;
    struct map by_name;
    uint64_t over_limit; /* Calls of regions beyond the limit. */
    bool multiplexed;
    int64_t sampled_ns;
};

/* Reads the board into the regions' groups. Only a new region or thread makes it allocate. */
void ledger_read(struct ledger *, struct session *);
void ledger_free(struct ledger *);
