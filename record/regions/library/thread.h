/* What one thread knows of its regions. Its memory is mapped, so that an allocator can have
 * regions too, and only the pages in use cost anything. */
#pragma once

#include "record/regions/library/counters.h"

struct region {
    struct board_tally *tally;
    uint32_t hash;
    uint32_t depth;
    uint64_t start[TOTALS_MOST]; /* The readings at the outermost begin. */
};

struct thread {
    volatile bool busy; /* Inside the library, where a signal handler must not follow. */
    struct board_seat *seat;
    struct counters counters;
    uint16_t region_count;
    uint16_t by_hash[2 * BOARD_REGIONS]; /* Regions are numbered from 1. */
    struct region regions[BOARD_REGIONS];
};

/* Returns NULL if there is no memory. */
struct thread *pmutape_thread_open(const struct link *);
/* In a forked child, the seat is still the parent's. */
void pmutape_thread_close(struct thread *, bool forked);
/* Finds or adds a region. If it cannot, it counts the reason on the board and returns NULL. */
struct region *pmutape_thread_region(struct thread *, const struct link *, const char *name);
