/* See counters.h. */
#include "report/import/counters.h"

#include "format/tape/limits.h"

enum {
    MAX_COUNTERS = LIMIT_VALUES / (VALUE_FIRST + 1),
    /* A counter that stays away for longer is dropped, so that it costs no further time. */
    MAX_ABSENCE = 16,
    ONE_PERCENT = SHARE_WHOLE / 100,
};

/* A task's rows of one event on each kind of core, in one interval. */
struct family {
    uint64_t interval, running_ns;
    uint32_t best_share; /* Of the row that tells the enabled time most exactly. */
    uint64_t best_running_ns;
};

struct counter {
    struct log_event *event;
    struct span key; /* In the first occurrence. */
    struct site site;
    size_t occurrence;      /* 1, unless the interval has the same row again. */
    struct counter *repeat; /* The next occurrence. */
    struct counter *latest; /* In the first occurrence: the last one that this interval has. */
    struct family *family;  /* Set if perf's scaling has to be undone. */
    struct group *group;    /* NULL while it is not in the recording. */
    int decimals;           /* Those of the group's event. */
    bool live;

    uint64_t interval; /* Of its last row, which the rest is from. */
    enum outcome outcome;
    struct number value;
    uint64_t running_ns;
    uint32_t share;
};

struct counters {
    struct log_events *events;
    struct places places;
    uint64_t interval; /* From 1. */
    size_t total, expected;
    ARRAY(struct counter *) firsts, live;
    ARRAY(struct family *) families;
    struct map index, family_index;
    struct counter *last;
    struct buffer key;
    struct arena arena;
};

struct counters *counters_create(struct log_events *events, enum target target, int32_t pid)
{
    struct counters *c = xcalloc(1, sizeof *c);
    c->events = events;
    c->places = (struct places){ .events = events, .target = target, .pid = pid };
    c->interval = 1;
    return c;
}

void counters_destroy(struct counters *c)
{
    if (!c)
        return;
    places_free(&c->places);
    array_free(c->firsts);
    array_free(c->live);
    array_free(c->families);
    map_free(&c->index);
    map_free(&c->family_index);
    buffer_free(&c->key);
    arena_free(&c->arena);
    free(c);
}

static bool is_counter_of(const struct counter *counter, const struct span *parts, size_t count)
{
    struct span key = counter->key;
    for (size_t i = 0; i < count; i++) {
        size_t length = span_length(parts[i]);
        if (length >= span_length(key) || key.at[length] ||
            (length && memcmp(key.at, parts[i].at, length) != 0))
            return false;
        key.at += length + 1;
    }
    return true;
}

/* Leaves the key in c->key if there is no such counter. */
static size_t find(struct counters *c, const struct row *row)
{
    const struct span parts[] = { row->id.text, row->event, row->unit, row->cgroup };
    /* Each interval has its rows in the same order. */
    if (c->expected < c->firsts.count &&
        is_counter_of(c->firsts.at[c->expected], parts, ARRAY_SIZE(parts)))
        return c->expected;
    c->key.size = 0;
    uint8_t *key = buffer_reserve(&c->key, ARRAY_SIZE(parts) * (MAX_NAME + 1));
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        size_t length = span_length(parts[i]);
        if (length)
            memcpy(key + c->key.size, parts[i].at, length);
        c->key.size += length;
        key[c->key.size++] = 0;
    }
    return map_get(&c->index, key, c->key.size);
}

size_t counters_occurrences(struct counters *c, const struct row *row)
{
    size_t i = find(c, row);
    if (i == MAP_ABSENT)
        return i;
    const struct counter *first = c->firsts.at[i];
    return first->interval == c->interval ? first->latest->occurrence : 0;
}

bool counters_is_first(struct counters *c, const struct row *row)
{
    return find(c, row) == 0;
}

static struct family *find_family(struct counters *c, const struct counter *counter)
{
    char key[MAX_NAME + 64];
    snprintf(key, sizeof key, "%d %zu %s", counter->site.tid, counter->occurrence,
             counter->event->family);
    size_t i = map_intern(&c->family_index, key, strlen(key), c->families.count);
    if (i == c->families.count)
        array_push(c->families, arena_alloc(&c->arena, sizeof(struct family)));
    return c->families.at[i];
}

static struct counter *create(struct counters *c, const struct row *row, size_t occurrence)
{
    struct log_event *event = log_events_add(c->events, row);
    if (!event || c->total == MAX_COUNTERS)
        return NULL;
    c->total++;
    struct counter *counter = arena_alloc(&c->arena, sizeof *counter);
    counter->event = event;
    counter->site = places_find(&c->places, row, event);
    counter->occurrence = occurrence;
    /* A cgroup is counted on each CPU, like the machine. */
    enum scope scope = counter->site.scope;
    if (event->family && (scope == SCOPE_PROCESS || scope == SCOPE_THREAD) &&
        row->outcome != NOT_SUPPORTED && row->share != SHARE_UNKNOWN)
        counter->family = find_family(c, counter);
    if (occurrence > 1)
        log_event_notice(c->events, event, NOTICE_REPEATED);
    return counter;
}

/* The counter that the row belongs to, or NULL if there are too many. */
static struct counter *next_occurrence(struct counters *c, const struct row *row)
{
    size_t i = find(c, row);
    if (i == MAP_ABSENT) {
        struct counter *created = create(c, row, 1);
        if (!created)
            return NULL;
        i = map_intern(&c->index, c->key.data, c->key.size, c->firsts.count);
        const char *key = arena_copy(&c->arena, c->key.data, c->key.size);
        created->key = (struct span){ key, key + c->key.size };
        array_push(c->firsts, created);
    }
    c->expected = i + 1;
    struct counter *first = c->firsts.at[i];
    if (first->interval != c->interval)
        return first->latest = first;
    if (!first->latest->repeat)
        first->latest->repeat = create(c, row, first->latest->occurrence + 1);
    return first->latest = first->latest->repeat;
}

int counters_add(struct counters *c, const struct row *row, struct error *err)
{
    struct counter *counter = c->last = next_occurrence(c, row);
    if (!counter)
        return error_set(err, "a recording holds at most %d events and %d counters; split the log",
                         LIMIT_EVENTS, MAX_COUNTERS);
    if (!counter->live)
        array_push(c->live, counter);
    counter->live = true;
    counter->interval = c->interval;
    counter->outcome = row->outcome;
    counter->value = row->value;
    counter->running_ns = row->running_ns;
    counter->share = row->share;
    if (row->outcome == COUNTED)
        counter->event->counted_in = c->interval;
    log_event_fit(counter->event, &row->value);
    return 0;
}

void counters_set_share(struct counters *c, uint32_t share)
{
    c->last->share = share;
}

/* Some versions print a socket's event on all its CPUs, as not counted on all but one. */
static bool is_placeholder(const struct counters *c, const struct counter *counter)
{
    return counter->site.widened && counter->outcome != COUNTED && !counter->group &&
           counter->event->counted_in == c->interval;
}

static void add_group(struct counters *c, struct counter *counter)
{
    const struct site *site = &counter->site;
    const struct event *event = log_event_declare(c->events, counter->event, site->scope,
                                                  counter->family ? KIND_UNSCALED : KIND_PRESCALED,
                                                  counter->occurrence + site->sibling);
    counter->decimals = counter->event->decimals;
    counter->group =
        writer_add_group(c->events->writer, &(struct group){
                                                .place = site->place,
                                                .cpu = site->cpu,
                                                .tid = site->tid,
                                                .name = site->name,
                                                .nested = places_nested(&c->places, site),
                                                .event_count = 1,
                                                .events = &event,
                                            });
}

static void join_family(const struct counters *c, const struct counter *counter)
{
    struct family *family = counter->family;
    if (family->interval != c->interval)
        *family = (struct family){ .interval = c->interval };
    if (counter->outcome != COUNTED)
        return;
    family->running_ns += counter->running_ns;
    if (counter->share >= family->best_share) {
        family->best_share = counter->share;
        family->best_running_ns = counter->running_ns;
    }
}

void counters_declare(struct counters *c)
{
    size_t kept = 0;
    array_each (each, c->live) {
        struct counter *counter = *each;
        /* A task's group that stands still has slept, so an absent one has to go at once. */
        counter->live = c->interval - counter->interval <= (counter->family ? 0 : MAX_ABSENCE) &&
                        !is_placeholder(c, counter);
        if (counter->group && (!counter->live || counter->decimals != counter->event->decimals)) {
            writer_drop_group(c->events->writer, counter->group);
            counter->group = NULL;
        }
        if (!counter->live)
            continue;
        if (!counter->group)
            add_group(c, counter);
        if (counter->family)
            join_family(c, counter);
        c->live.at[kept++] = counter;
    }
    c->live.count = kept;
}

/* The task's time on any core. Percentages are rounded, by some versions down to a whole number,
 * so the sum of the running times is better wherever it agrees with them. */
static double enabled_ns(const struct family *family)
{
    double whole = (double)family->best_running_ns * SHARE_WHOLE;
    double above = whole / (double)family->running_ns - family->best_share;
    bool agrees = above >= -0.5 && above <= (family->best_share % ONE_PERCENT ? 0.5 : ONE_PERCENT);
    return agrees || !family->best_share ? (double)family->running_ns : whole / family->best_share;
}

static uint64_t rounded(double value)
{
    return value < (double)INT64_MAX ? (uint64_t)(value + 0.5) : INT64_MAX;
}

/* perf has scaled the count up as if the task had always run on this kind of core. */
static void store_unscaled(const struct counter *counter, uint64_t count, int64_t length_ns)
{
    uint64_t *values = counter->group->values;
    bool counted = counter->outcome == COUNTED;
    double share = counted ? (double)counter->share / SHARE_WHOLE : 0;
    double enabled = (double)MAX(length_ns, SHARE_WHOLE); /* Text has no times, only their ratio. */
    if (counter->family->running_ns) {
        enabled = enabled_ns(counter->family);
        share = counted ? MIN((double)counter->running_ns / enabled, 1) : 0;
    } else if (!counter->family->best_share) {
        return;
    }
    values[VALUE_ENABLED] += rounded(enabled);
    values[VALUE_RUNNING] += rounded(enabled * share);
    values[VALUE_FIRST] += share < 1 ? rounded((double)count * share) : count;
}

static void store(struct counters *c, const struct counter *counter, int64_t length_ns)
{
    uint64_t count, *values = counter->group->values;
    if (!number_scaled(&counter->value, counter->decimals, &count)) {
        log_event_notice(c->events, counter->event, NOTICE_IMPOSSIBLE);
    } else if (counter->family) {
        store_unscaled(counter, count, length_ns);
    } else if (counter->outcome != COUNTED) {
        log_event_notice(c->events, counter->event,
                         counter->outcome == NOT_COUNTED ? NOTICE_NOT_COUNTED
                                                         : NOTICE_NOT_SUPPORTED);
    } else {
        values[VALUE_ENABLED] += MAX(counter->share, 1); /* 0 would say "not counted". */
        values[VALUE_RUNNING] += counter->running_ns;
        values[VALUE_FIRST] += count;
    }
}

void counters_store(struct counters *c, int64_t length_ns)
{
    array_each (counter, c->live)
        if ((*counter)->interval == c->interval)
            store(c, *counter, length_ns);
    c->interval++;
}
