/* A batch that is open on one task or cgroup, with its last reading. All zeros is a closed one. */
#pragma once

#include "record/perf/batch.h"

struct tap {
    const struct batch *batch;
    uint64_t *values; /* Laid out as a group's; NULL while it is closed. */
    int *fds;
};

/* Returns 0 or an errno. It leaves some descriptors for the output, and says EMFILE then. */
int tap_open(struct tap *, const struct batch *, struct site);
/* A failure keeps the last reading. */
bool tap_read(struct tap *);
void tap_close(struct tap *);

static inline size_t batch_values(const struct batch *batch)
{
    return VALUE_FIRST + batch->counters.count;
}
