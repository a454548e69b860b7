/* What is recorded for each region: the recorder's own choice of events, counted once more by each
 * of the command's threads. */
#pragma once

#include "record/regions/board.h"
#include "record/session.h"

enum part_kind {
    PART_CALLS,
    PART_BATCH,
    PART_CPU_TIME, /* A batch's enabled time, which spares reading task-clock in the kernel. */
};

/* Each region has one group for each part. */
struct part {
    enum part_kind kind;
    size_t offset; /* Of the batch among a tally's totals. */
    ARRAY(struct counter *) counters;
};

struct parts {
    ARRAY(struct part) list;
    size_t totals; /* In a tally. */
    size_t event_count, left_out;
    struct board_event events[BOARD_EVENTS];
};

void parts_choose(struct parts *, struct session *);
void parts_free(struct parts *);
