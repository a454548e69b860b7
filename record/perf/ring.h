/* The ring through which an event hands over records; see perf_event_open(2). */
#pragma once

#include "format/base/bytes.h"

#include <linux/perf_event.h>

/* All zeros is no ring, which holds no records. */
struct ring {
    struct perf_event_mmap_page *page;
    size_t mapped;
    int fd;
};

/* Takes over the descriptor, also on failure. `bytes` is a wish: the ring shrinks to what may be
 * locked in memory. Returns 0 or an errno. */
int ring_open(struct ring *, int fd, size_t bytes);
void ring_close(struct ring *);
/* The oldest record, or NULL. It is a copy in `scratch`, and stays in the ring until ring_pop. */
const struct perf_event_header *ring_peek(const struct ring *, struct buffer *scratch);
void ring_pop(struct ring *, const struct perf_event_header *);
size_t ring_room(const struct ring *);
