/* A process's link to the recorder's board. Names that cross files have the library's prefix,
 * because a static library cannot hide them. */
#pragma once

#include "record/regions/board.h"

/* What it copied from the board, and checked. */
struct link {
    struct board *board;
    size_t totals;
    size_t event_count;
    struct board_event events[BOARD_EVENTS];
};

/* Returns false if no recorder is there. */
bool pmutape_link_open(struct link *);
/* A seat for the calling thread, or NULL if all are held. */
struct board_seat *pmutape_seat_take(struct board *);
