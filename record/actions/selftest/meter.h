/* Counts one of the plan's signals, or an event of -e, around a piece of our own work. */
#pragma once

#include "record/actions/selftest/loops.h"
#include "record/perf/batch.h"

/* Whether the plan counts it with perf_event, and can do so for work on this CPU. */
bool meter_has(const struct session *, const char *name, int32_t cpu);
/* NAN if one of its counters did not run. */
double meter_count(struct session *, const char *name, int32_t cpu, void (*work)(struct work *),
                   struct work *);
