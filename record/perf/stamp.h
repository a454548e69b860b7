/* The times of a ring's records, which are of CLOCK_MONOTONIC. */
#pragma once

#include "format/base/text.h"

#include <linux/perf_event.h>

/* Of any record but a sample: it ends with its time. */
static inline uint64_t trailing_time(const struct perf_event_header *record)
{
    return ((const uint64_t *)(const void *)record)[record->size / sizeof(uint64_t) - 1];
}

/* In a time namespace our clock is not the kernel's, so nothing is left to wait for long. */
static inline bool is_due(uint64_t time_ns, uint64_t until_ns)
{
    return time_ns <= until_ns || time_ns - until_ns >= NS_PER_S / 2;
}
