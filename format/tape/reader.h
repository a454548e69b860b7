/* Reads a recording front to back. Use a reader from one thread at a time. Damaged input gives
 * READ_DAMAGE and then whatever segments follow; malformed input gives an error, never a crash. */
#pragma once

#include "format/tape/catalog.h"
#include "format/tape/records.h"
#include "format/tape/segment.h"

struct reader;

enum read_status {
    READ_SEGMENT,
    READ_SAMPLE,
    READ_NOTICE,     /* One that is not standing; the others go into the catalog. */
    READ_ATTACHMENT, /* Or a record of a type that this version does not know. */
    READ_DAMAGE,
    READ_END, /* For now: a growing file may have more at the next call. */
    READ_ERROR,
};

/* Valid until the next call on the reader. */
struct reading {
    struct segment segment;
    uint64_t consumed; /* Bytes of input. */

    /* The latest sample. Series 0 is the elapsed time; each group's values follow in turn. */
    int64_t time_ns, elapsed_ns;
    uint64_t layout; /* Changes whenever the groups or their names do. */
    const struct group *const *groups;
    size_t group_count, series_count;
    const uint64_t *differences;
    const uint64_t *totals; /* The groups' values point into this. */

    struct notice notice;
    uint64_t type; /* Of an attachment. */
    struct cursor body;
    const char *damage;
    bool finished; /* At the end: the writer closed the file, and nothing follows. */
};

/* Reads from the descriptor's present position, and adds every description to the catalog. Both
 * stay the caller's. */
struct reader *reader_open(int fd, struct catalog *);
void reader_close(struct reader *); /* Accepts NULL. */
const struct reading *reader_reading(const struct reader *);
enum read_status reader_next(struct reader *, struct error *err);

/* Where a group's values are in `differences` and `totals`. */
static inline size_t reading_offset(const struct reading *reading, const struct group *group)
{
    return (size_t)(group->values - reading->totals);
}
