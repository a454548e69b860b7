/* Keeps a writer's descriptions and groups like those of a recording that is being read. Set the
 * first three fields, and the rest to zeros. */
#pragma once

#include "format/tape/reader.h"
#include "format/tape/writer.h"
#include "report/cut/redact.h"

struct mirror {
    struct writer *writer;
    struct redaction *redaction; /* NULL keeps the names. */
    bool merged;

    uint64_t version; /* Of the catalog that was read. */
    ARRAY(const struct event *) events;
    ARRAY(struct group *) groups; /* In the reading's order. */
};

/* The recording's time `begin_ns` will be the copy's 0. */
void mirror_catalog(struct mirror *, const struct catalog *, int64_t begin_ns);
void mirror_notice(struct mirror *, const struct notice *);
/* Follows mirror_catalog. */
void mirror_groups(struct mirror *, const struct reading *);
/* Moves each count and time on by its step, and sets each level. Both are indexed by series. */
void mirror_advance(struct mirror *, const uint64_t *steps, const uint64_t *levels);
void mirror_free(struct mirror *);
