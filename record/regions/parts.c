/* Chooses the events of regions from the perf source's batches. */
#include "record/regions/parts.h"

#include "record/perf/batch.h"

#include <string.h>

static const struct pmu region_pmu = { .name = "region", .formats = "" };

static struct counter *own_counter(struct session *s, const char *name, const char *alias,
                                   const char *unit)
{
    struct counter counter = { .pmu = &region_pmu };
    counter.event = (struct event){ .name = name, .alias = alias, .pmu = region_pmu.name };
    counter.event.scale = 1;
    counter.event.unit = unit;
    counter.event.scope = SCOPE_REGION;
    return arena_copy(&s->arena, &counter, sizeof counter);
}

/* With `named`, only an event of -e or of a user's profile is wanted. */
static bool is_wanted(const struct session *s, const struct counter *counter, bool named)
{
    if (counter->event.kind == KIND_LEVEL)
        return false;
    array_each (use, s->plan.uses) {
        const struct request request = { .signal = use->signal };
        if (use->counter == counter && request_allows(&request, SCOPE_REGION) &&
            (!named || !use->signal || use->signal->origin.user))
            return true;
    }
    return counter_is_slots(counter);
}

static struct board_event describe(const struct counter *counter, bool leads)
{
    static const struct term ask = { "rdpmc", 1 };
    /* Reading slots through the kernel resets the fractions, so the two ways must not mix. */
    struct board_event event = { .leads = leads,
                                 .in_user = counter->pmu->core && !counter_is_slots(counter) };
    struct counter asking = *counter;
    struct error ignored;
    /* Arm's PMUs have this term, and give user access only when asked. */
    if (counter->pmu->core)
        spec_encode(&(struct spec){ .text = "", .terms = &ask, .term_count = 1 }, counter->pmu,
                    asking.config, &ignored);
    struct perf_event_attr attr = counter_attr(&asking);
    memcpy(event.attr, &attr, sizeof event.attr);
    return event;
}

static struct counter *for_regions(struct session *s, const struct counter *like)
{
    struct counter *counter = arena_copy(&s->arena, like, sizeof *like);
    counter->declared = NULL;
    counter->event.scope = SCOPE_REGION;
    if (counter->pmu->core && s->host->pmus.core_count > 1)
        counter->event.kind = KIND_UNSCALED;
    return counter;
}

static bool is_task_clock(const struct counter *counter)
{
    return counter->type == PERF_TYPE_SOFTWARE && counter->config[0] == PERF_COUNT_SW_TASK_CLOCK;
}

/* Takes the part's counters. */
static void add_counted(struct parts *parts, struct part part)
{
    size_t count = part.counters.count;
    if (!count || parts->list.count > BOARD_BATCHES || parts->event_count + count > BOARD_EVENTS) {
        parts->left_out += count;
        array_free(part.counters);
        return;
    }
    for (size_t i = 0; i < count; i++)
        parts->events[parts->event_count++] = describe(part.counters.at[i], i == 0);
    part.kind = PART_BATCH;
    part.offset = parts->totals;
    parts->totals += BATCH_TIMES + count;
    array_push(parts->list, part);
}

static void add_batch(struct parts *parts, struct session *s, const struct batch *batch, bool named)
{
    if (!scope_is_task(batch_scope(batch)) && batch_scope(batch) != SCOPE_CPU)
        return;
    struct part part = { 0 };
    array_each (counter, batch->counters)
        if (!is_task_clock(*counter) && is_wanted(s, *counter, named))
            array_push(part.counters, for_regions(s, *counter));
    add_counted(parts, part);
}

/* A thread's event is enabled while the thread is on a CPU, so any batch tells the CPU time. */
static void add_cpu_time(struct parts *parts, struct session *s)
{
    struct counter *chosen = NULL;
    array_each (batch, s->batches)
        array_each (counter, (*batch)->counters)
            if (is_task_clock(*counter))
                chosen = for_regions(s, *counter);
    if (!chosen && !parts->event_count)
        return;
    struct part part = { .kind = PART_CPU_TIME, .offset = TOTAL_FIRST };
    array_push(part.counters, chosen ? chosen : own_counter(s, "task-clock", "task-clock", "ns"));
    if (parts->event_count)
        array_push(parts->list, part);
    else
        add_counted(parts, part);
}

void parts_choose(struct parts *parts, struct session *s)
{
    struct part calls = { .kind = PART_CALLS };
    array_push(calls.counters, own_counter(s, "region/calls/", "calls", ""));
    array_push(calls.counters, own_counter(s, "region/time/", "time", "ns"));
    array_push(parts->list, calls);
    parts->totals = TOTAL_FIRST;

    array_each (batch, s->batches)
        if ((*batch)->hardware)
            add_batch(parts, s, *batch, false);
    /* Only the kernel can read software events. Beside a PMU they must be asked for by name. */
    bool has_hardware = parts->event_count > 0;
    array_each (batch, s->batches)
        if (!(*batch)->hardware)
            add_batch(parts, s, *batch, has_hardware);
    add_cpu_time(parts, s);
}

void parts_free(struct parts *parts)
{
    array_each (part, parts->list)
        array_free(part->counters);
    array_free(parts->list);
}
