/* Finds the board, and a seat on it. */
#include "record/regions/library/link.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool copy_events(struct link *link, const struct board *board, size_t size)
{
    size_t batches = 0;
    link->event_count = *(const volatile uint32_t *)&board->event_count;
    if (link->event_count > BOARD_EVENTS)
        return false;
    memcpy(link->events, board->events, sizeof link->events);
    link->events[0].leads = true;
    for (size_t i = 0; i < link->event_count; i++)
        batches += link->events[i].leads != 0;
    link->totals = TOTAL_FIRST + BATCH_TIMES * batches + link->event_count;
    return batches <= BOARD_BATCHES && size >= board_size(link->totals);
}

bool pmutape_link_open(struct link *link)
{
    /* A setuid program must not count or write where its caller says. */
    char *text = secure_getenv(BOARD_VARIABLE);
    long id = text ? strtol(text, &text, 10) : -1;
    struct board *board = id >= 0 && id <= INT_MAX && *text == ':' ? shmat((int)id, NULL, 0) : NULL;
    if (!board || board == (void *)-1)
        return false;
    /* The variable can outlive its recorder, and the id then be another program's. */
    struct shmid_ds segment;
    bool ours = board->key && board->key == strtoull(text + 1, NULL, 16);
    if (ours && board->version != BOARD_VERSION)
        board->strangers++;
    else if (ours && shmctl((int)id, IPC_STAT, &segment) == 0 &&
             segment.shm_segsz >= sizeof *board && copy_events(link, board, segment.shm_segsz))
        link->board = board;
    if (!link->board)
        shmdt(board);
    return link->board;
}

/* A process that exits or is killed gives nothing back. An id means something only within its
 * namespace, and 0 stands for an unknown one. */
static bool has_gone(uint64_t holder, uint32_t space)
{
    return space && holder >> 32 == space && kill((pid_t)(holder & INT_MAX), 0) < 0 &&
           errno == ESRCH;
}

struct board_seat *pmutape_seat_take(struct board *board)
{
    struct stat status;
    uint32_t space = stat("/proc/self/ns/pid", &status) == 0 ? (uint32_t)status.st_ino : 0;
    uint64_t self = (uint64_t)space << 32 | (uint32_t)syscall(SYS_gettid);
    for (struct board_seat *seat = board->seats; seat < board->seats + BOARD_SEATS; seat++) {
        uint64_t holder = seat->holder;
        if ((!holder || has_gone(holder, space)) &&
            atomic_compare_exchange_strong(&seat->holder, &holder, self))
            return seat;
    }
    return NULL;
}
