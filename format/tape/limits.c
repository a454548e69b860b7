#include "format/tape/limits.h"

#include "format/tape/catalog.h"

const char *limit_exceeded(const struct catalog *catalog, size_t groups, size_t values)
{
    if (catalog->cpus.count && array_last(catalog->cpus).place.in[SCOPE_CPU] >= LIMIT_CPUS)
        return "16,384 CPUs";
    if (catalog->pmus.count > LIMIT_PMUS)
        return "4,096 PMUs";
    if (catalog->events.count > LIMIT_EVENTS)
        return "65,536 events";
    if (catalog->texts.count > LIMIT_TEXTS)
        return "4,096 facts, labels and profiles";
    if (catalog->notices.count > LIMIT_NOTICES)
        return "4,096 standing notices";
    if (catalog->arena.bytes > LIMIT_CATALOG_BYTES)
        return "16 MiB of descriptions";
    if (groups > LIMIT_GROUPS)
        return "262,144 groups of counters at one time";
    if (values > LIMIT_VALUES)
        return "524,288 counters and times at one time";
    return NULL;
}
