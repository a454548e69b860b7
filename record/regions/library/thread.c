/* A thread's life on the board, and its table of names. */
#include "record/regions/library/thread.h"

#include <string.h>
#include <sys/mman.h>

static uint32_t hash_name(const char *name, size_t length)
{
    uint64_t hash = length, word;
    size_t i = 0;
    for (; i + sizeof word <= length; i += sizeof word) {
        memcpy(&word, name + i, sizeof word);
        hash = (hash ^ word ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    }
    for (word = 0; i < length; i++)
        word = word << 8 | (unsigned char)name[i];
    return (uint32_t)((hash ^ word ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 40);
}

/* The cell that holds the name's number, or would. The table is never more than half full. */
static uint16_t *find(struct thread *thread, const char *name, size_t length, uint32_t hash)
{
    for (uint32_t at = hash;; at++) {
        uint16_t *cell = &thread->by_hash[at % (2 * BOARD_REGIONS)];
        const struct region *region = *cell ? &thread->regions[*cell - 1] : NULL;
        if (!region || (region->hash == hash && !memcmp(region->tally->name, name, length + 1)))
            return cell;
    }
}

static void remember(struct thread *thread, struct board_tally *tally)
{
    size_t length = strnlen(tally->name, BOARD_NAME_BYTES - 1);
    struct region *region = &thread->regions[thread->region_count];
    region->tally = tally;
    region->hash = hash_name(tally->name, length);
    uint16_t *cell = find(thread, tally->name, length, region->hash);
    *cell = ++thread->region_count;
}

static struct board_tally *add_tally(struct board_seat *seat, const struct link *link,
                                     const char *name, size_t length)
{
    struct board *board = link->board;
    uint32_t number = board->tally_count < BOARD_TALLIES ? ++board->tally_count : 0;
    struct board_tally *tally = board_tally(board, link->totals, number);
    if (!tally)
        return NULL;
    memcpy(tally->name, name, length);
    tally->next = seat->first;
    tally->named = true;
    seat->first = number;
    return tally;
}

struct region *pmutape_thread_region(struct thread *thread, const struct link *link,
                                     const char *name)
{
    size_t length = name ? strnlen(name, BOARD_NAME_BYTES) : 0;
    if (!length || length == BOARD_NAME_BYTES) {
        link->board->bad_names++;
        return NULL;
    }
    uint16_t number = *find(thread, name, length, hash_name(name, length));
    if (number)
        return &thread->regions[number - 1];
    bool has_room = thread->seat && thread->region_count < BOARD_REGIONS;
    struct board_tally *tally = has_room ? add_tally(thread->seat, link, name, length) : NULL;
    if (!tally) {
        link->board->over_limit++;
        return NULL;
    }
    remember(thread, tally);
    return &thread->regions[thread->region_count - 1];
}

struct thread *pmutape_thread_open(const struct link *link)
{
    struct thread *thread =
        mmap(NULL, sizeof *thread, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (thread == MAP_FAILED)
        return NULL;
    if (!(thread->seat = pmutape_seat_take(link->board)))
        return thread;
    struct board_tally *tally = board_tally(link->board, link->totals, thread->seat->first);
    while (tally && thread->region_count < BOARD_REGIONS) {
        remember(thread, tally);
        tally = board_tally(link->board, link->totals, tally->next);
    }
    pmutape_counters_open(&thread->counters, link);
    return thread;
}

void pmutape_thread_close(struct thread *thread, bool forked)
{
    pmutape_counters_close(&thread->counters, forked);
    if (thread->seat && !forked)
        thread->seat->holder = 0;
    munmap(thread, sizeof *thread);
}
