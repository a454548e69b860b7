/* Counts on one CPU's borrowed registers, and turns them into the totals of its groups. */
#pragma once

#include "record/msr/bank.h"
#include "record/session.h"

/* More than any event counts in a nanosecond. It bounds how soon a counter can wrap. */
#define MOST_PER_NS 256

enum tally_state {
    TALLY_AWAY, /* Not started, offline, or back in its power-on state. */
    TALLY_COUNTING,
    TALLY_GIVEN_UP,
};

struct tally_turn {
    struct group *group; /* NULL if the turn is empty. */
    uint64_t sampled[VALUE_FIRST + MOST_GENERAL];
};

struct tally {
    int32_t cpu;
    enum tally_state state;
    struct bank bank;
    const struct schedule *schedule;
    struct tally_turn *turns;
    size_t turn; /* The one on the general counters. */
    uint64_t counts[SLOT_COUNT];
    int64_t read_ns, turn_ns; /* CLOCK_BOOTTIME when the fixed and the general counts were read. */
    int64_t sampled_ns;       /* The sample that `sampled` was copied at. */
    bool spoiled;             /* Part of the present interval is unknown, so none of it counts. */
};

/* Declares the groups. */
struct tally *tally_open(struct session *, const struct layout *, const struct schedule *,
                         int32_t cpu);
/* Opens and locks the device, and checks that the counters are free. Writes nothing. With `reset`,
 * counters that no kernel and no live recorder uses pass as free. */
bool tally_inspect(struct tally *, struct session *, bool reset, struct cause *);
/* After tally_inspect: stops what it let pass, and starts counting. */
bool tally_start(struct tally *, struct session *, struct cause *);
void tally_read(struct tally *, struct session *);
/* Reads, and gives the general counters to the next turn. */
void tally_rotate(struct tally *, struct session *);
void tally_close(struct tally *);
