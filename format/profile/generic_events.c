/* The events of the kernel's own enumerations, under perf's names. */
#include "format/profile/spec.h"

#include <strings.h>

/* A cache event's config is the cache, then the operation << 8, then 1 << 16 for a miss. */
#define OPERATION(name, plural, config)                                                            \
    { name plural, NULL, GENERIC_CACHE, config },                                                  \
    {                                                                                              \
        name "-misses", NULL, GENERIC_CACHE, (config) | 1 << 16                                    \
    }
#define LOADS(cache, id) OPERATION(cache "-load", "s", id)
#define STORES(cache, id) OPERATION(cache "-store", "s", (id) | 1 << 8)
#define PREFETCHES(cache, id) OPERATION(cache "-prefetch", "es", (id) | 2 << 8)
#define EVERYTHING(cache, id) LOADS(cache, id), STORES(cache, id), PREFETCHES(cache, id)

const struct generic_event generic_events[] = {
    { "cycles", "cpu-cycles", GENERIC_HARDWARE, 0 },
    { "instructions", NULL, GENERIC_HARDWARE, 1 },
    { "cache-references", NULL, GENERIC_HARDWARE, 2 },
    { "cache-misses", NULL, GENERIC_HARDWARE, 3 },
    { "branches", "branch-instructions", GENERIC_HARDWARE, 4 },
    { "branch-misses", NULL, GENERIC_HARDWARE, 5 },
    { "bus-cycles", NULL, GENERIC_HARDWARE, 6 },
    { "stalled-cycles-frontend", "idle-cycles-frontend", GENERIC_HARDWARE, 7 },
    { "stalled-cycles-backend", "idle-cycles-backend", GENERIC_HARDWARE, 8 },
    { "ref-cycles", NULL, GENERIC_HARDWARE, 9 },
    { "cpu-clock", NULL, GENERIC_SOFTWARE, 0 },
    { "task-clock", NULL, GENERIC_SOFTWARE, 1 },
    { "page-faults", "faults", GENERIC_SOFTWARE, 2 },
    { "context-switches", "cs", GENERIC_SOFTWARE, 3 },
    { "cpu-migrations", "migrations", GENERIC_SOFTWARE, 4 },
    { "minor-faults", NULL, GENERIC_SOFTWARE, 5 },
    { "major-faults", NULL, GENERIC_SOFTWARE, 6 },
    { "alignment-faults", NULL, GENERIC_SOFTWARE, 7 },
    { "emulation-faults", NULL, GENERIC_SOFTWARE, 8 },
    { "dummy", NULL, GENERIC_SOFTWARE, 9 },
    { "cgroup-switches", NULL, GENERIC_SOFTWARE, 11 },
    EVERYTHING("L1-dcache", 0),
    LOADS("L1-icache", 1),
    PREFETCHES("L1-icache", 1),
    EVERYTHING("LLC", 2),
    EVERYTHING("dTLB", 3),
    LOADS("iTLB", 4),
    LOADS("branch", 5),
    EVERYTHING("node", 6),
    { 0 },
};

const struct generic_event *generic_event_find(const char *name)
{
    for (const struct generic_event *event = generic_events; event->name; event++)
        if (!strcasecmp(name, event->name) || (event->other && !strcasecmp(name, event->other)))
            return event;
    return NULL;
}
