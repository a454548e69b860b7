/* Maps a ring, and reads it in the order that the kernel's barriers ask for. */
#include "record/perf/ring.h"

#include "format/base/memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

int ring_open(struct ring *ring, int fd, size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = page;
    while (2 * size <= bytes)
        size *= 2;
    for (; size >= page; size /= 2) {
        void *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (memory != MAP_FAILED) {
            *ring = (struct ring){ memory, page + size, fd };
            return 0;
        }
    }
    int code = errno;
    close(fd);
    return code;
}

void ring_close(struct ring *ring)
{
    if (ring->page) {
        munmap(ring->page, ring->mapped);
        close(ring->fd);
    }
    ring->page = NULL;
}

static size_t waiting(const struct ring *ring)
{
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) - ring->page->data_tail;
}

const struct perf_event_header *ring_peek(const struct ring *ring, struct buffer *scratch)
{
    const struct perf_event_mmap_page *page = ring->page;
    if (!page || !waiting(ring))
        return NULL;
    /* A record may wrap around the end, but its header never does. */
    const char *data = (const char *)page + page->data_offset;
    size_t at = page->data_tail & (page->data_size - 1);
    size_t size = ((const struct perf_event_header *)(const void *)(data + at))->size;
    size_t first = MIN(size, page->data_size - at);
    scratch->size = 0;
    buffer_put(scratch, data + at, first);
    buffer_put(scratch, data, size - first);
    return (const void *)scratch->data;
}

void ring_pop(struct ring *ring, const struct perf_event_header *record)
{
    __atomic_store_n(&ring->page->data_tail, ring->page->data_tail + record->size,
                     __ATOMIC_RELEASE);
}

size_t ring_room(const struct ring *ring)
{
    return ring->page ? ring->page->data_size - waiting(ring) : SIZE_MAX;
}
