/* Sets of CPU numbers, written as the kernel does: "0-3,8". All zeros is an empty set. */
#pragma once

#include "format/base/bytes.h"
#include "format/base/memory.h"

struct cpuset {
    ARRAY(int32_t) cpus; /* Rising. */
};

/* Replaces the set. NULL, bad syntax or a number past LIMIT_CPUS leave it empty, and give false. */
bool cpuset_parse(struct cpuset *, const char *text);
bool cpuset_has(const struct cpuset *, int32_t cpu);
bool cpuset_equal(const struct cpuset *, const struct cpuset *);
/* Replaces `out` with the members of `from` that are, or are not, in `filter`. */
void cpuset_select(struct cpuset *out, const struct cpuset *from, const struct cpuset *filter,
                   bool inside);
/* Replaces the buffer's contents; a very long list is cut short with "...". */
const char *cpuset_format(const struct cpuset *, struct buffer *);
void cpuset_free(struct cpuset *);

/* The CPUs on which this thread may run. Setting them fails if none is permitted. */
void affinity_get(struct cpuset *);
bool affinity_set(const struct cpuset *);
