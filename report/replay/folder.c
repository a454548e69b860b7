#include "report/replay/folder.h"

#include "report/replay/tally.h"

#include <math.h>
#include <string.h>

enum {
    LIMIT_FOLD_MIB = 1024,
};

const enum scope scopes_in_order[SCOPE_COUNT] = {
    SCOPE_REGION,  SCOPE_THREAD, SCOPE_PROCESS, SCOPE_CGROUP, SCOPE_CPU,    SCOPE_CORE,   SCOPE_L3,
    SCOPE_CHANNEL, SCOPE_LINK,   SCOPE_NODE,    SCOPE_DIE,    SCOPE_SOCKET, SCOPE_SYSTEM,
};

struct unit {
    struct place place;
    int32_t id;
    uint32_t position; /* In the tallies. */
    char *name;
};

/* Everything about one scope. */
struct level {
    ARRAY(struct unit) units;
    struct map positions;
    struct tally **tallies; /* For each metric; NULL where it is not bound. */
};

struct folder {
    struct fold_request request;
    struct level levels[SCOPE_COUNT];
    ARRAY(enum fold) feed_folds; /* For each feed; NOT_NEEDED if no tally reads it. */
    ARRAY(struct amount) amounts;
    uint64_t planned; /* The layout's version, or 0. */
    size_t plans;     /* Since the units were last forgotten. */
    bool fresh;       /* The window has had no span yet. */
    double serial;

    bool open;
    int64_t window;
    struct row row;
    double *values, *coverages, *seconds;
};

#define NOT_NEEDED ((enum fold)(FOLD_MAX + 1))

static bool wants(const struct folder *folder, enum scope scope)
{
    return folder->request.scopes >> scope & 1;
}

struct folder *folder_create(const struct fold_request *request)
{
    const size_t count = request->metric_count;
    struct folder *folder = xcalloc(1, sizeof *folder);
    const struct metric **metrics = xcalloc(count, sizeof(struct metric *));
    for (size_t i = 0; i < count; i++)
        metrics[i] = request->metrics[i];
    folder->request = *request;
    folder->request.metrics = metrics;
    folder->row.values = folder->values = xcalloc(count, sizeof(double));
    folder->row.seconds = folder->seconds = xcalloc(count, sizeof(double));
    folder->row.coverages = folder->coverages = xcalloc(count, sizeof(double));
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        folder->levels[scope].tallies = xcalloc(count, sizeof(struct tally *));
    return folder;
}

static void forget_units(struct level *level)
{
    array_each (unit, level->units)
        free(unit->name);
    array_free(level->units);
    map_free(&level->positions);
}

void folder_destroy(struct folder *folder)
{
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
        for (size_t i = 0; i < folder->request.metric_count; i++)
            tally_destroy(folder->levels[scope].tallies[i]);
        free(folder->levels[scope].tallies);
        forget_units(&folder->levels[scope]);
    }
    array_free(folder->feed_folds);
    array_free(folder->amounts);
    free((void *)folder->request.metrics);
    free(folder->values);
    free(folder->coverages);
    free(folder->seconds);
    free(folder);
}

void folder_bind(struct folder *folder, const struct binder *binder)
{
    while (folder->feed_folds.count < binder->feeds->list.count)
        array_push(folder->feed_folds, NOT_NEEDED);
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        for (size_t i = 0; wants(folder, scope) && i < folder->request.metric_count; i++) {
            struct tally **tally = &folder->levels[scope].tallies[i];
            const struct metric *metric = folder->request.metrics[i];
            struct binding *binding =
                metric && !*tally ? binding_create(binder, metric, scope) : NULL;
            if (!binding)
                continue;
            *tally = tally_create(binding, binder->feeds);
            array_each (operand, binding->operands)
                folder->feed_folds.at[operand->feed] = binder->feeds->list.at[operand->feed].fold;
            folder->planned = 0;
        }
}

const struct binding *folder_binding(const struct folder *folder, size_t metric, enum scope scope)
{
    const struct tally *tally = folder->levels[scope].tallies[metric];
    return tally ? tally->binding : NULL;
}

static uint32_t intern_unit(struct level *level, enum scope scope, const struct leaf *leaf)
{
    const int32_t id = leaf->place.in[scope];
    const bool own = leaf->scope == scope;
    if (id == UNKNOWN || !scope_feeds(leaf->scope, scope) || (leaf->nested && !own))
        return NO_UNIT;
    const uint32_t at = (uint32_t)map_intern(&level->positions, &id, sizeof id, level->units.count);
    if (at == level->units.count)
        array_push(level->units, (struct unit){ leaf->place, id, at, NULL });

    /* A unit is only in what all of its leaves are in. */
    struct unit *unit = &level->units.at[at];
    for (enum scope outer = 0; outer < SCOPE_COUNT; outer++)
        if (unit->place.in[outer] != leaf->place.in[outer] || !scope_feeds(scope, outer))
            unit->place.in[outer] = UNKNOWN;
    /* A process goes by the name of its first thread. */
    const bool names = own || (leaf->scope == SCOPE_THREAD && leaf->place.in[SCOPE_THREAD] == id);
    if (names && *leaf->name && (!unit->name || strcmp(unit->name, leaf->name) != 0)) {
        free(unit->name);
        unit->name = xstrdup(leaf->name);
    }
    return at;
}

static size_t level_bytes(const struct folder *folder, const struct level *level,
                          const struct layout *layout)
{
    size_t bytes = 2 * level->units.count * sizeof(struct unit);
    for (size_t i = 0; i < folder->request.metric_count; i++)
        if (level->tallies[i])
            bytes += tally_bytes(level->tallies[i], layout, level->units.count);
    return bytes;
}

/* All units are known before any tally grows, so that too many are refused at little cost. */
static int plan(struct folder *folder, const struct layout *layout, struct error *err)
{
    const size_t leaves = layout->leaves.count;
    uint32_t *unit_of_leaf = xcalloc(SCOPE_COUNT * leaves, sizeof *unit_of_leaf);
    size_t bytes = 0;
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
        struct level *level = &folder->levels[scope];
        for (size_t i = 0; wants(folder, scope) && i < leaves; i++)
            unit_of_leaf[scope * leaves + i] = intern_unit(level, scope, &layout->leaves.at[i]);
        bytes += level_bytes(folder, level, layout);
    }
    const bool fits = bytes <= (size_t)LIMIT_FOLD_MIB << 20;
    for (enum scope scope = 0; fits && scope < SCOPE_COUNT; scope++) {
        const struct level *level = &folder->levels[scope];
        for (size_t i = 0; i < folder->request.metric_count; i++)
            if (level->tallies[i])
                tally_plan(level->tallies[i], layout, unit_of_leaf + scope * leaves,
                           level->units.count);
    }
    free(unit_of_leaf);
    array_reserve(folder->amounts, layout->cells.count);
    folder->planned = layout->version;
    folder->plans++;
    if (!fits)
        return error_set(err,
                         "its units and metrics need more than the limit of %d MiB; ask for "
                         "fewer with --by, --metrics or --every",
                         LIMIT_FOLD_MIB);
    return 0;
}

static int64_t window_of(const struct folder *folder, int64_t middle_ns)
{
    const int64_t every = folder->request.every_ns, offset = middle_ns - folder->request.origin_ns;
    return every == EVERY_WHOLE ? 0 : offset / every - (offset % every < 0);
}

bool folder_ends_before(const struct folder *folder, int64_t middle_ns)
{
    return folder->open && window_of(folder, middle_ns) != folder->window;
}

void folder_enter(struct folder *folder, int64_t time_ns, int64_t elapsed_ns, int64_t utc_ns)
{
    folder->open = true;
    folder->window = window_of(folder, time_ns - (elapsed_ns + 1) / 2);
    folder->row.time_ns = time_ns;
    folder->row.elapsed_ns += elapsed_ns;
    folder->row.utc_ns = utc_ns;
}

int folder_add(struct folder *folder, const struct layout *layout, const struct meter *meter,
               int64_t elapsed_ns, struct error *err)
{
    if (!folder->open)
        return 0;
    /* Units that have gone get no row in a later window, and take no memory. */
    if (folder->fresh && (folder->plans > 1 || folder->planned != layout->version)) {
        for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
            forget_units(&folder->levels[scope]);
        folder->planned = folder->plans = 0;
    }
    folder->fresh = false;
    if (folder->planned != layout->version && plan(folder, layout, err) < 0)
        return -1;
    for (size_t feed = 0; meter && feed < folder->feed_folds.count; feed++)
        if (folder->feed_folds.at[feed] != NOT_NEEDED)
            meter_total(meter, layout, feed, folder->feed_folds.at[feed], folder->amounts.at);
    folder->serial++;
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        for (size_t i = 0; wants(folder, scope) && i < folder->request.metric_count; i++)
            if (folder->levels[scope].tallies[i])
                tally_add(folder->levels[scope].tallies[i], meter ? folder->amounts.at : NULL,
                          (double)elapsed_ns / 1e9, folder->serial);
    return 0;
}

static int compare_units(const void *left, const void *right)
{
    const struct unit *a = *(const struct unit *const *)left,
                      *b = *(const struct unit *const *)right;
    return (a->id > b->id) - (a->id < b->id);
}

static int emit_level(struct folder *folder, enum scope scope, struct error *err)
{
    const struct level *level = &folder->levels[scope];
    ARRAY(size_t) bound = { 0 };
    for (size_t i = 0; i < folder->request.metric_count; i++) {
        folder->values[i] = NAN;
        folder->coverages[i] = 0;
        if (level->tallies[i])
            array_push(bound, i);
    }
    const struct unit **order = xcalloc(level->units.count, sizeof(struct unit *));
    bool sorted = true;
    for (size_t i = 0; i < level->units.count; i++) {
        order[i] = &level->units.at[i];
        sorted &= !i || order[i - 1]->id < order[i]->id;
    }
    if (!sorted)
        qsort(order, level->units.count, sizeof(struct unit *), compare_units);

    int result = 0;
    for (size_t at = 0; result == 0 && at < level->units.count; at++) {
        const struct unit *unit = order[at];
        array_each (i, bound) {
            const struct amount amount = tally_result(level->tallies[*i], unit->position);
            folder->values[*i] = amount.value;
            folder->coverages[*i] = amount.coverage;
            folder->seconds[*i] = tally_seconds(level->tallies[*i], unit->position);
        }
        folder->row.scope = scope;
        folder->row.id = unit->id;
        folder->row.name = unit->name ? unit->name : "";
        folder->row.place = &unit->place;
        result = folder->request.on_row(folder->request.context, &folder->row, err);
    }
    array_each (i, bound)
        tally_clear(level->tallies[*i]);
    array_free(bound);
    free(order);
    return result;
}

int folder_end_window(struct folder *folder, struct error *err)
{
    if (!folder->open)
        return 0;
    for (size_t i = 0; i < SCOPE_COUNT; i++)
        if (wants(folder, scopes_in_order[i]) && emit_level(folder, scopes_in_order[i], err) < 0)
            return -1;
    folder->open = false;
    folder->row.elapsed_ns = 0;
    folder->fresh = true;
    const struct fold_request *request = &folder->request;
    return request->on_window ? request->on_window(request->context, err) : 0;
}
