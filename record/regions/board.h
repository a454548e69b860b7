/* The board is the memory that the recorder shares with a command's threads. The recorder posts
 * which events to count, and each thread posts running totals. No side ever waits for another, so
 * any may stop or die at any moment. Whoever reads a number here must bound it before use.
 *
 * It is a System V segment: that has no descriptor for a program to inherit or close, cannot shrink
 * under a reader, and ends with its last user. */
#pragma once

#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BOARD_VARIABLE "PMUTAPE_REGIONS" /* The segment's id, a colon, and the board's key. */

enum {
    BOARD_VERSION = 1,
    BOARD_NAME_BYTES = 128, /* With the final zero. */
    BOARD_REGIONS = 1024,
    BOARD_SEATS = 4096,
    BOARD_TALLIES = 65536,
    BOARD_BATCHES = 16,
    BOARD_EVENTS = 64,
    BOARD_COPIES = 4,
    BOARD_LINE = 64,
};

/* A tally's totals: these, then for each batch its two times and a count for each event. */
enum {
    TOTAL_CALLS,
    TOTAL_TIME,
    TOTAL_UNCOUNTED, /* Calls that added nothing to the batches. */
    TOTAL_FIRST,
    BATCH_TIMES = 2, /* Enabled and running. */
    TOTALS_MOST = TOTAL_FIRST + BATCH_TIMES * BOARD_BATCHES + BOARD_EVENTS,
};

struct board_event {
    /* An early version of perf_event_attr, whose size does not depend on the headers. */
    unsigned char attr[PERF_ATTR_SIZE_VER1];
    uint32_t leads;   /* It starts a batch. */
    uint32_t in_user; /* Its register holds a plain count, which user space may read. */
};

/* A thread holds a seat while it lives. The next holder goes on with the same tallies. */
struct board_seat {
    _Atomic uint64_t holder; /* Its PID namespace << 32 | its thread id; 0 if free. */
    _Atomic uint32_t first;  /* Tallies are numbered from 1. */
    uint32_t spare;
};

/* One region on one seat, and so with one writer. The writer fills the next copy of the totals and
 * then steps `version`, which leaves a whole copy even if it is killed in between. */
struct board_tally {
    char name[BOARD_NAME_BYTES];
    _Atomic uint32_t named;
    _Atomic uint32_t next; /* On the same seat. */
    _Atomic uint32_t version;
    _Atomic uint32_t open;   /* Begins that have had no end. */
    _Atomic uint64_t strays; /* Ends that had no begin. */
    _Atomic uint64_t copies[];
};

struct board {
    /* These keep their places in every version. */
    uint64_t key;
    uint32_t version;
    _Atomic uint32_t strangers; /* Processes with a library of another version. */

    _Atomic uint32_t ended;
    uint32_t event_count;
    struct board_event events[BOARD_EVENTS];

    _Atomic uint64_t bad_names, over_limit; /* Calls that were ignored. */
    _Atomic int32_t failure;                /* An errno: why a thread has no counters. */
    _Atomic uint32_t tally_count;
    struct board_seat seats[BOARD_SEATS];
    _Alignas(BOARD_LINE) unsigned char tallies[];
};

/* `totals` is how many a tally has. No two tallies share a cache line. */
static inline size_t tally_size(size_t totals)
{
    size_t size = sizeof(struct board_tally) + BOARD_COPIES * totals * sizeof(uint64_t);
    return (size + BOARD_LINE - 1) / BOARD_LINE * BOARD_LINE;
}

static inline size_t board_size(size_t totals)
{
    return sizeof(struct board) + BOARD_TALLIES * tally_size(totals);
}

/* NULL unless the number is from 1 to BOARD_TALLIES. */
static inline struct board_tally *board_tally(struct board *board, size_t totals, uint32_t number)
{
    if (number < 1 || number > BOARD_TALLIES)
        return NULL;
    return (struct board_tally *)(board->tallies + (number - 1) * tally_size(totals));
}

static inline void tally_add(struct board_tally *tally, size_t totals, const uint64_t *gains)
{
    uint32_t version = atomic_load_explicit(&tally->version, memory_order_relaxed);
    _Atomic uint64_t *from = tally->copies + version % BOARD_COPIES * totals;
    _Atomic uint64_t *to = tally->copies + (version + 1) % BOARD_COPIES * totals;
    atomic_thread_fence(memory_order_release);
    for (size_t i = 0; i < totals; i++) {
        uint64_t total = atomic_load_explicit(&from[i], memory_order_relaxed) + gains[i];
        atomic_store_explicit(&to[i], total, memory_order_relaxed);
    }
    atomic_store_explicit(&tally->version, version + 1, memory_order_release);
}

/* Returns false if the writer came round to this copy meanwhile, so that `out` may be torn. */
static inline bool tally_copy(struct board_tally *tally, size_t totals, uint64_t *out)
{
    uint32_t version = atomic_load_explicit(&tally->version, memory_order_acquire);
    _Atomic uint64_t *from = tally->copies + version % BOARD_COPIES * totals;
    for (size_t i = 0; i < totals; i++)
        out[i] = atomic_load_explicit(&from[i], memory_order_relaxed);
    atomic_thread_fence(memory_order_acquire);
    return atomic_load_explicit(&tally->version, memory_order_relaxed) - version < BOARD_COPIES - 1;
}
