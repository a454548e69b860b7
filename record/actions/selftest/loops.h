/* Loops whose work is known, and what each must count. */
#pragma once

#include "record/host/host.h"

/* A signal must be between two multiples of the loop's amount. */
struct expectation {
    const char *signal;
    double each, least, most;
};

struct work {
    int64_t cache_bytes[4]; /* By level. */
    void *memory;
    size_t bytes;
    double amount; /* What `run` did: iterations, pages, loads, bytes or seconds. */
};

struct known_loop {
    const char *name;
    bool (*prepare)(struct work *); /* False if this host cannot run it. May be NULL. */
    void (*run)(struct work *);
    struct expectation expectations[6]; /* Ends with zeros. */
};

extern const struct known_loop known_loops[]; /* Ends with zeros. */

/* Loads, stores, misses and unpredictable branches, for events with no known count. */
bool prepare_mixed_work(struct work *);
void run_mixed_work(struct work *);

void work_release(struct work *);
