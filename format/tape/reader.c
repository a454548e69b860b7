#include "format/tape/reader.h"

#include "format/tape/codec.h"
#include "format/tape/frames.h"
#include "format/tape/limits.h"

#include <string.h>

struct held_group {
    struct group group; /* First, so that a list of these is also a list of groups. */
    uint64_t number;
    bool in_codec, dropped;
};

struct reader {
    struct reading reading;
    struct catalog *catalog;
    struct frames *frames;
    struct frame frame;

    /* These start afresh in each segment. */
    ARRAY(const struct event *) events;
    ARRAY(struct group *) groups;
    uint64_t next_group;
    size_t held_values, held_bytes, live_groups, live_values, samples;
    bool groups_changed;
    struct codec *codec;

    uint64_t *totals;
    uint64_t decoded;
    bool saw_end;
};

struct reader *reader_open(int fd, struct catalog *catalog)
{
    struct reader *r = xcalloc(1, sizeof *r);
    r->catalog = catalog;
    r->frames = frames_open(fd);
    return r;
}

static struct held_group *held(struct group *group)
{
    return (struct held_group *)group;
}

static size_t value_count(const struct group *group)
{
    return VALUE_FIRST + group->event_count;
}

static void free_group(struct reader *r, struct group *group)
{
    r->held_values -= value_count(group);
    r->held_bytes -= strlen(group->name);
    free((char *)group->name);
    free(group);
}

static void forget_segment(struct reader *r)
{
    array_each (group, r->groups)
        free_group(r, *group);
    codec_destroy(r->codec);
    r->codec = NULL;
    r->groups.count = r->events.count = r->reading.group_count = 0;
    r->next_group = r->live_groups = r->live_values = r->samples = 0;
    r->groups_changed = true;
}

void reader_close(struct reader *r)
{
    if (!r)
        return;
    forget_segment(r);
    array_free(r->groups);
    array_free(r->events);
    frames_close(r->frames);
    free(r->totals);
    free(r);
}

const struct reading *reader_reading(const struct reader *r)
{
    return &r->reading;
}

static void load_text(struct reader *r, struct cursor *body)
{
    const struct text text = get_text(body);
    catalog_add_text(r->catalog, &text);
}

static void load_cpu(struct reader *r, struct cursor *body)
{
    const struct cpu cpu = get_cpu(body);
    catalog_add_cpu(r->catalog, &cpu);
}

static void load_pmu(struct reader *r, struct cursor *body)
{
    const struct pmu pmu = get_pmu(body);
    catalog_add_pmu(r->catalog, &pmu);
}

static void load_event(struct reader *r, struct cursor *body)
{
    const struct event event = get_event(body);
    body->failed |= r->events.count >= LIMIT_EVENTS;
    array_push(r->events, catalog_add_event(r->catalog, &event));
}

static void load_notice(struct reader *r, struct cursor *body)
{
    r->reading.notice = get_notice(body);
    if (r->reading.notice.standing)
        catalog_add_notice(r->catalog, &r->reading.notice);
}

static bool get_members(const struct reader *r, struct cursor *body, const struct event **events,
                        size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const uint64_t number = cursor_varint(body);
        if (number >= r->events.count)
            return false;
        events[i] = r->events.at[number];
        if (events[i]->scope != events[0]->scope ||
            (events[i]->kind == KIND_PRESCALED) != (events[0]->kind == KIND_PRESCALED))
            return false;
    }
    return count > 0;
}

static void load_group(struct reader *r, struct cursor *body)
{
    struct group like = get_group(body);
    const struct event *events[LIMIT_GROUP_EVENTS];
    if (!get_members(r, body, events, like.event_count) || like.place.in[events[0]->scope] < 0) {
        body->failed = true;
        return;
    }
    const size_t values = value_count(&like);
    const size_t event_bytes = like.event_count * sizeof(struct event *);
    struct held_group *new = xcalloc(1, sizeof *new + values * sizeof(uint64_t) + event_bytes);
    like.name = xstrdup(like.name);
    like.values = (uint64_t *)(new + 1);
    like.events = memcpy(like.values + values, events, event_bytes);
    for (size_t i = 0; i < values; i++)
        like.values[i] = cursor_varint(body);
    *new = (struct held_group){ like, r->next_group++, false, false };
    array_push(r->groups, &new->group);
    r->live_groups++;
    r->live_values += values;
    r->held_values += values;
    r->held_bytes += strlen(like.name);
    r->groups_changed = true;
}

static int compare_number(const void *number, const void *group)
{
    const uint64_t a = *(const uint64_t *)number, b = held(*(struct group *const *)group)->number;
    return (a > b) - (a < b);
}

static struct group *get_live_group(struct reader *r, struct cursor *body)
{
    const uint64_t number = cursor_varint(body);
    struct group **found = r->groups.count ? bsearch(&number, r->groups.at, r->groups.count,
                                                     sizeof(struct group *), compare_number)
                                           : NULL;
    body->failed |= !found || held(*found)->dropped;
    r->groups_changed = true;
    return found && !body->failed ? *found : NULL;
}

static void load_rename(struct reader *r, struct cursor *body)
{
    struct group *group = get_live_group(r, body);
    if (!group)
        return;
    r->held_bytes -= strlen(group->name);
    free((char *)group->name);
    group->name = xstrdup(cursor_text(body, LIMIT_TEXT));
    r->held_bytes += strlen(group->name);
}

static void load_drop(struct reader *r, struct cursor *body)
{
    struct group *group = get_live_group(r, body);
    if (!group)
        return;
    held(group)->dropped = true;
    r->live_groups--;
    r->live_values -= value_count(group);
}

static void remove_dropped(struct reader *r)
{
    bool *gone = xcalloc(1 + r->held_values, sizeof *gone);
    bool some_gone = false;
    size_t kept = 0, series = 1;
    array_each (each, r->groups) {
        const struct held_group *group = held(*each);
        for (size_t i = 0; group->in_codec && i < value_count(*each); i++)
            some_gone |= gone[series++] = group->dropped;
        if (group->dropped)
            free_group(r, *each);
        else
            r->groups.at[kept++] = *each;
    }
    r->groups.count = kept;
    if (some_gone)
        codec_remove(r->codec, gone);
    free(gone);
}

/* Lays the live groups' values out side by side, as the codec's series. */
static void settle_groups(struct reader *r)
{
    if (!r->codec) {
        r->codec = codec_create();
        codec_append(r->codec, NULL);
    }
    remove_dropped(r);
    const size_t count = 1 + r->live_values;
    uint64_t *totals = xcalloc(count, sizeof *totals), *next = totals + 1;
    array_each (each, r->groups) {
        struct group *group = *each;
        group->values = memcpy(next, group->values, value_count(group) * sizeof *next);
        next += value_count(group);
        for (size_t i = 0; !held(group)->in_codec && i < value_count(group); i++)
            codec_append(r->codec, NULL);
        held(group)->in_codec = true;
    }
    free(r->totals);
    r->reading.totals = r->totals = totals;
    r->reading.series_count = count;
    r->reading.groups = (const struct group *const *)r->groups.at;
    r->reading.group_count = r->groups.count;
    r->reading.layout++;
    r->groups_changed = false;
}

static void load_sample(struct reader *r, struct cursor *body)
{
    if (r->groups_changed)
        settle_groups(r);
    uint64_t *restrict totals = r->totals;
    const uint64_t *differences = r->reading.differences = codec_differences(r->codec);
    const size_t count = r->reading.series_count;
    if (!codec_decode_next(r->codec, body) || !differences[0] ||
        differences[0] > (uint64_t)(LIMIT_TIME_NS - r->reading.time_ns)) {
        body->failed = true;
        return;
    }
    for (size_t i = 0; i < count; i++)
        totals[i] += differences[i];
    r->reading.elapsed_ns = (int64_t)differences[0];
    r->reading.time_ns += r->reading.elapsed_ns;
    r->decoded += count;
    r->samples++;
}

static void load_end(struct reader *r, struct cursor *body)
{
    (void)body;
    r->saw_end = true;
}

static const struct loader {
    const char *name;
    void (*load)(struct reader *, struct cursor *body);
} loaders[] = {
    [RECORD_SAMPLE] = { "sample", load_sample }, [RECORD_TEXT] = { "text", load_text },
    [RECORD_CPU] = { "CPU", load_cpu },          [RECORD_PMU] = { "PMU", load_pmu },
    [RECORD_EVENT] = { "event", load_event },    [RECORD_GROUP] = { "group", load_group },
    [RECORD_RENAME] = { "rename", load_rename }, [RECORD_DROP] = { "drop", load_drop },
    [RECORD_NOTICE] = { "notice", load_notice }, [RECORD_END] = { "end", load_end },
};

static const char *exceeded(const struct reader *r)
{
    if (r->samples > LIMIT_SEGMENT_SAMPLES)
        return "4,096 samples in one segment";
    if (r->decoded > LIMIT_FREE_VALUES + r->frame.consumed * LIMIT_VALUES_PER_BYTE)
        return "16,384 values for each byte of the file";
    if (r->held_bytes > LIMIT_CATALOG_BYTES)
        return "16 MiB of names at one time";
    /* Dropped groups take memory until the next sample. */
    return limit_exceeded(r->catalog, MAX(r->live_groups, r->groups.count / 2),
                          MAX(r->live_values, r->held_values / 2));
}

/* A sample record holds one sample or more. */
static bool in_batch(const struct reader *r)
{
    return r->reading.type == RECORD_SAMPLE && r->reading.body.at != r->reading.body.end;
}

static int load_record(struct reader *r, struct error *err)
{
    struct cursor *content = &r->frame.content;
    if (!in_batch(r)) {
        r->reading.type = cursor_varint(content);
        r->reading.body = cursor_take(content, cursor_varint(content));
    }
    const uint64_t type = r->reading.type;
    if (content->failed)
        return error_set(err, "it is malformed: a record runs past the end of its frame");
    r->saw_end = false;
    if (type >= ARRAY_SIZE(loaders) || !loaders[type].load)
        return 0;
    loaders[type].load(r, &r->reading.body);
    if (r->reading.body.failed)
        return error_set(err, "it is malformed: a %s record is wrong or over a limit",
                         loaders[type].name);
    const char *limit = exceeded(r);
    return limit ? error_set(err, "it is over the limit of %s", limit) : 0;
}

static enum read_status between_frames(struct reader *r, enum frame_status status)
{
    if (status == FRAME_END) {
        r->reading.finished = r->saw_end && !r->frame.torn;
        return READ_END;
    }
    forget_segment(r);
    r->saw_end = false;
    if (status == FRAME_SEGMENT) {
        r->reading.segment = r->frame.segment;
        r->reading.time_ns = r->frame.segment.time_ns;
        return READ_SEGMENT;
    }
    r->reading.damage = r->frame.damage;
    r->frame.content = (struct cursor){ 0 };
    return status == FRAME_DAMAGE ? READ_DAMAGE : READ_ERROR;
}

enum read_status reader_next(struct reader *r, struct error *err)
{
    for (;;) {
        if (!in_batch(r) && r->frame.content.at == r->frame.content.end) {
            const enum frame_status status = frames_next(r->frames, &r->frame, err);
            r->reading.consumed = r->frame.consumed;
            if (status != FRAME_CONTENT)
                return between_frames(r, status);
            continue;
        }
        if (load_record(r, err) < 0)
            return READ_ERROR;
        const uint64_t type = r->reading.type;
        if (type == RECORD_SAMPLE)
            return READ_SAMPLE;
        if (type == RECORD_NOTICE && !r->reading.notice.standing)
            return READ_NOTICE;
        if (type >= ARRAY_SIZE(loaders) || !loaders[type].load)
            return READ_ATTACHMENT;
    }
}
