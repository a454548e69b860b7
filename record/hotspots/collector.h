/* Turns the kernel's records into stacks. Addresses stay here: the stacks get only offsets. */
#pragma once

#include "record/hotspots/rings.h"
#include "record/hotspots/tasks.h"

/* Start with tasks.namer, and the stacks' unit and period. */
struct collector {
    struct tasks tasks;
    struct stacks stacks;
    struct map frame_of, chain_of, thread_of, function_of;
    bool per_thread;         /* Each thread has its own period, and not each CPU. */
    uint64_t exits, samples; /* Since exits were last weighed. */
};

/* These two take a collector, and suit rings_drain and namer_collect. */
void collector_take_record(void *, const struct perf_event_header *);
void collector_take_answer(void *, const struct answer *);
/* Empties the tables, between intervals. Names that are still awaited are lost. */
void collector_forget(struct collector *);
