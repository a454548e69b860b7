/* From the threads' tallies to the recording's groups. */
#include "record/regions/ledger.h"

#include <string.h>

enum {
    COPY_ATTEMPTS = 100
};

struct booked_part {
    struct group *group; /* NULL until the region's first call has ended. */
    uint64_t *sampled;   /* Its values at the last sample. */
};

/* Returns BOARD_REGIONS for a name beyond the limit. */
static size_t intern_region(struct ledger *ledger, struct session *s, const char *posted)
{
    char name[BOARD_NAME_BYTES] = "";
    memcpy(name, posted, sizeof name - 1);
    size_t at = map_get(&ledger->by_name, name, strlen(name));
    if (at != MAP_ABSENT || ledger->regions.count == BOARD_REGIONS)
        return MIN(at, BOARD_REGIONS);
    size_t count = ledger->parts.list.count;
    struct booked_part *parts = arena_alloc(&s->arena, count * sizeof *parts);
    for (size_t i = 0; i < count; i++) {
        size_t values = VALUE_FIRST + ledger->parts.list.at[i].counters.count;
        parts[i].sampled = arena_alloc(&s->arena, values * sizeof(uint64_t));
    }
    array_push(ledger->regions,
               (struct booked_region){ .name = arena_text(&s->arena, name), .parts = parts });
    return map_intern(&ledger->by_name, name, strlen(name), ledger->regions.count - 1);
}

/* A tally that is never still for long enough waits for the next sample, and loses nothing. */
static void book(struct ledger *ledger, struct booked_tally *booked, struct board_tally *tally)
{
    size_t count = ledger->parts.totals;
    uint64_t totals[TOTALS_MOST] = { 0 };
    for (int attempt = 0; !tally_copy(tally, count, totals); attempt++)
        if (attempt == COPY_ATTEMPTS)
            return;
    if (booked->region == BOARD_REGIONS) {
        ledger->over_limit += totals[TOTAL_CALLS] - booked->totals[TOTAL_CALLS];
    } else {
        struct booked_region *region = &ledger->regions.at[booked->region];
        for (size_t i = 0; i < count; i++)
            region->gains[i] += totals[i] - booked->totals[i];
        region->uncounted += totals[TOTAL_UNCOUNTED] - booked->totals[TOTAL_UNCOUNTED];
        region->open += tally->open;
        region->strays += tally->strays;
    }
    memcpy(booked->totals, totals, count * sizeof *totals);
}

static void read_tallies(struct ledger *ledger, struct session *s)
{
    size_t totals = ledger->parts.totals;
    uint32_t posted = ledger->board->tally_count;
    while (ledger->tallies.count < MIN(posted, BOARD_TALLIES))
        array_push(
            ledger->tallies,
            (struct booked_tally){ MAP_ABSENT, arena_alloc(&s->arena, totals * sizeof(uint64_t)) });
    array_each (region, ledger->regions)
        region->open = region->strays = 0;
    for (uint32_t i = 0; i < ledger->tallies.count; i++) {
        struct booked_tally *booked = &ledger->tallies.at[i];
        struct board_tally *tally = board_tally(ledger->board, totals, i + 1);
        if (booked->region == MAP_ABSENT && tally->named)
            booked->region = intern_region(ledger, s, tally->name);
        if (booked->region != MAP_ABSENT)
            book(ledger, booked, tally);
    }
}

/* Lays a part's gains out as its group's values. */
static void part_gains(const struct part *part, const uint64_t *gains, uint64_t *values)
{
    size_t size = (VALUE_FIRST + part->counters.count) * sizeof *values;
    memset(values, 0, size);
    if (part->kind == PART_CALLS) {
        values[VALUE_ENABLED] = values[VALUE_RUNNING] = values[VALUE_FIRST + 1] = gains[TOTAL_TIME];
        values[VALUE_FIRST] = gains[TOTAL_CALLS];
    } else if (gains[TOTAL_UNCOUNTED]) {
        /* The other calls' counts would pass for the whole. Enabled but not running is missing. */
        values[VALUE_ENABLED] = MAX(gains[TOTAL_TIME], 1);
    } else if (part->kind == PART_CPU_TIME) {
        values[VALUE_ENABLED] = values[VALUE_RUNNING] = values[VALUE_FIRST] = gains[part->offset];
    } else {
        memcpy(values, gains + part->offset, size);
    }
}

static void store_part(struct ledger *ledger, struct session *s, size_t id, size_t number)
{
    struct booked_region *region = &ledger->regions.at[id];
    struct booked_part *booked = &region->parts[number];
    const struct part *part = &ledger->parts.list.at[number];
    size_t count = VALUE_FIRST + part->counters.count;
    if (!region->gains[TOTAL_CALLS])
        return;
    if (!booked->group) {
        struct group like = {
            place_alone(SCOPE_REGION, (int32_t)id), UNKNOWN, UNKNOWN, region->name, .nested = true,
        };
        booked->group = session_add_group(s, part->counters.at, part->counters.count, like);
    }
    uint64_t gains[VALUE_FIRST + BOARD_EVENTS];
    part_gains(part, region->gains, gains);
    for (size_t i = 0; i < count; i++)
        booked->group->values[i] = booked->sampled[i] + gains[i];
    if (gains[VALUE_RUNNING] < gains[VALUE_ENABLED])
        ledger->multiplexed |=
            !region->gains[TOTAL_UNCOUNTED] && part->counters.at[0]->event.kind == KIND_SCALED;
}

static void start_interval(struct ledger *ledger)
{
    array_each (region, ledger->regions) {
        memset(region->gains, 0, ledger->parts.totals * sizeof(uint64_t));
        for (size_t i = 0; i < ledger->parts.list.count; i++) {
            const struct group *group = region->parts[i].group;
            if (group)
                memcpy(region->parts[i].sampled, group->values,
                       (VALUE_FIRST + group->event_count) * sizeof(uint64_t));
        }
    }
}

void ledger_read(struct ledger *ledger, struct session *s)
{
    if (ledger->sampled_ns != s->sampled_ns)
        start_interval(ledger);
    ledger->sampled_ns = s->sampled_ns;
    read_tallies(ledger, s);
    for (size_t id = 0; id < ledger->regions.count; id++)
        for (size_t number = 0; number < ledger->parts.list.count; number++)
            store_part(ledger, s, id, number);
}

void ledger_free(struct ledger *ledger)
{
    parts_free(&ledger->parts);
    array_free(ledger->tallies);
    array_free(ledger->regions);
    map_free(&ledger->by_name);
}
