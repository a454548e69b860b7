/* Puts events on counters, in as many turns as they need. */
#include "record/msr/layout.h"

/* Bipartite matching: an event that is in the way moves to another of its slots if it can. */
static bool place(struct turn *turn, struct demand *demand, unsigned *untried)
{
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        if (!((demand->slots & *untried) >> slot & 1))
            continue;
        *untried &= ~(1U << slot);
        if (!turn->in[slot] || place(turn, turn->in[slot], untried)) {
            turn->in[slot] = demand;
            return true;
        }
    }
    return false;
}

/* Into the first turn that takes them all, or a new one. Fails if no turn can. */
static bool place_together(struct schedule *schedule, struct demand *const *demands, size_t count)
{
    for (size_t t = 1; t <= schedule->turns.count; t++) {
        bool fresh = t == schedule->turns.count;
        struct turn trial = fresh ? (struct turn){ 0 } : schedule->turns.at[t];
        size_t placed = 0;
        while (placed < count && place(&trial, demands[placed], &(unsigned){ GENERAL_SLOTS }))
            placed++;
        if (placed < count)
            continue;
        if (fresh)
            array_push(schedule->turns, trial);
        schedule->turns.at[t] = trial;
        return true;
    }
    return false;
}

struct schedule schedule_make(struct demand *demands, size_t count)
{
    struct schedule schedule = { 0 };
    ARRAY(struct demand *) wish = { 0 };
    array_push(schedule.turns, (struct turn){ 0 });
    for (size_t i = 0; i < count; i++) {
        if (!place(schedule.turns.at, &demands[i], &(unsigned){ ~GENERAL_SLOTS }))
            array_push(wish, &demands[i]);
        if (i + 1 < count && demands[i + 1].counter->wish == demands[i].counter->wish)
            continue;
        if (wish.count && !place_together(&schedule, wish.at, wish.count))
            array_each (alone, wish)
                place_together(&schedule, alone, 1);
        wish.count = 0;
    }
    array_free(wish);
    array_each (turn, schedule.turns)
        for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
            schedule.slots |= (turn->in[slot] ? 1U : 0) << slot;
    return schedule;
}
