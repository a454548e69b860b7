/* Sorts counters into batches: those wished for together stay together as far as they fit. */
#include "format/tape/limits.h"
#include "record/perf/batch.h"
#include "record/perf/resolve.h"

#include <string.h>

/* The others never wait for a counter. In a hardware group they would count only while it runs. */
static bool is_hardware(const struct counter *counter)
{
    return counter->pmu->core || counter->device->uncore;
}

static bool same_hardware(const struct counter *a, const struct counter *b)
{
    return is_hardware(a) == is_hardware(b) && a->event.scope == b->event.scope &&
           (!is_hardware(a) || a->pmu == b->pmu);
}

static struct counter *find_slots(struct session *s, const struct counter *fraction)
{
    array_each (counter, s->plan.counters)
        if ((*counter)->source == &perf_source && same_hardware(*counter, fraction) &&
            counter_is_slots(*counter))
            return *counter;
    struct counter slots = slots_like(fraction);
    array_push(s->plan.counters, arena_copy(&s->arena, &slots, sizeof slots));
    return array_last(s->plan.counters);
}

static void gather_fractions(struct session *s)
{
    for (size_t i = 0; i < s->plan.counters.count; i++) {
        struct counter *counter = s->plan.counters.at[i];
        if (counter->source == &perf_source && counter_needs_slots(counter))
            counter->wish = find_slots(s, counter)->wish;
    }
}

/* `slots` leads, and its fractions follow before anything can fill the group. */
static int rank(const struct counter *counter)
{
    return counter_is_slots(counter) ? 0 : counter_needs_slots(counter) ? 1 : 2;
}

static struct batch *add_batch(struct session *s, struct counter *leader)
{
    struct batch *batch = arena_alloc(&s->arena, sizeof *batch);
    batch->hardware = is_hardware(leader);
    array_push(batch->counters, leader);
    array_push(s->batches, batch);
    return batch;
}

static bool watchdog_holds_one(struct session *s, const struct pmu *pmu)
{
    return pmu->core && sysfs_number(&s->host->fs, 0, "proc/sys/kernel/nmi_watchdog") > 0;
}

/* The counter stays open, because whoever holds the hardware may let go. */
static void blame_holders(struct session *s, const struct counter *counter)
{
    struct cause cause;
    cause_set(&cause, "counters-held",
              "even alone, these got no time on a counter: other programs have pinned them all");
    if (watchdog_holds_one(s, counter->pmu))
        cause_remedy(
            &cause, "stop other monitoring agents, or free one counter with kernel.nmi_watchdog=0");
    else
        cause_remedy(&cause, "stop other monitoring agents");
    plan_blame(s, counter, &cause);
}

/* Returns whether the counter now runs as a member of the batch. */
static bool join(struct session *s, struct batch *batch, struct counter *counter)
{
    if (batch->stalled || batch->counters.count == LIMIT_GROUP_EVENTS)
        return false;
    array_push(batch->counters, counter);
    if (batch_try(s, batch) == TRIAL_RAN)
        return true;
    batch->counters.count--;
    return false;
}

static void split(struct session *s, const struct batch *wished)
{
    size_t first = s->batches.count;
    array_each (counter, wished->counters) {
        size_t i = first;
        while (i < s->batches.count && !join(s, s->batches.at[i], *counter))
            i++;
        if (i < s->batches.count)
            continue;
        struct batch *batch = add_batch(s, *counter);
        enum trial alone = batch_try(s, batch);
        batch->stalled = alone != TRIAL_RAN;
        if (alone == TRIAL_IDLE)
            blame_holders(s, *counter);
    }
}

static void fit(struct session *s, const struct batch *wished)
{
    size_t count = wished->counters.count;
    if (count > LIMIT_GROUP_EVENTS || batch_try(s, wished) != TRIAL_RAN) {
        split(s, wished);
        return;
    }
    struct batch *batch = add_batch(s, wished->counters.at[0]);
    for (size_t i = 1; i < count; i++)
        array_push(batch->counters, wished->counters.at[i]);
}

static void remark_on_turns(struct session *s, const struct pmu *pmu)
{
    ARRAY(struct batch *) rivals = { 0 };
    array_each (batch, s->batches)
        if ((*batch)->hardware && !(*batch)->stalled && (*batch)->counters.at[0]->pmu == pmu)
            array_push(rivals, *batch);
    if (batches_take_turns(s, rivals.at, rivals.count)) {
        struct cause cause;
        cause_set(&cause, "multiplexed",
                  "there are more events than free counters, so they take turns and are scaled; "
                  "the timer for that can keep idle CPUs from deep sleep");
        cause_remedy(&cause, "record fewer events%s",
                     watchdog_holds_one(s, pmu) ? ", or free one counter with kernel.nmi_watchdog=0"
                                                : "");
        cause.remark = true;
        notices_add(&s->notices, &cause, pmu->name, NULL);
    }
    array_free(rivals);
}

void batches_plan(struct session *s)
{
    gather_fractions(s);
    size_t count = s->plan.counters.count;
    bool *placed = xcalloc(count + 1, sizeof *placed);
    struct batch wished = { 0 };
    for (size_t i = 0; i < count; i++) {
        const struct counter *first = s->plan.counters.at[i];
        if (placed[i] || first->source != &perf_source)
            continue;
        wished.counters.count = 0;
        for (int turn = 0; turn <= 2; turn++) {
            for (size_t k = i; k < count; k++) {
                struct counter *other = s->plan.counters.at[k];
                if (other->source == &perf_source && same_hardware(first, other) &&
                    (!is_hardware(first) || other->wish == first->wish) && rank(other) == turn) {
                    array_push(wished.counters, other);
                    placed[k] = true;
                }
            }
        }
        fit(s, &wished);
    }
    array_free(wished.counters);
    free(placed);
    array_each (device, s->host->pmus.list)
        remark_on_turns(s, &device->pmu);
}

void batches_free(struct session *s)
{
    array_each (batch, s->batches)
        array_free((*batch)->counters);
    s->batches.count = 0;
}
