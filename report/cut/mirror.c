#include "report/cut/mirror.h"

#include "format/tape/limits.h"

#include <string.h>

void mirror_notice(struct mirror *m, const struct notice *notice)
{
    struct arena arena = { 0 };
    const struct notice copy = m->redaction ? redact_notice(m->redaction, notice, &arena) : *notice;
    writer_notice(m->writer, &copy);
    arena_free(&arena);
}

static void mirror_text(struct mirror *m, const struct text *text)
{
    if (m->merged && text->kind == TEXT_FACT && !strcmp(text->key, "merged_ns"))
        return;
    struct arena arena = { 0 };
    const struct text copy = m->redaction ? redact_text(m->redaction, text, &arena) : *text;
    writer_text(m->writer, &copy);
    arena_free(&arena);
}

void mirror_catalog(struct mirror *m, const struct catalog *catalog, int64_t begin_ns)
{
    if (m->version == catalog->version)
        return;
    m->version = catalog->version;
    array_each (text, catalog->texts)
        mirror_text(m, text);
    array_each (cpu, catalog->cpus)
        writer_cpu(m->writer, cpu);
    array_each (pmu, catalog->pmus)
        writer_pmu(m->writer, pmu);
    while (m->events.count < catalog->events.count)
        array_push(m->events, writer_event(m->writer, catalog->events.at[m->events.count]));
    array_each (notice, catalog->notices) {
        struct notice copy = *notice;
        copy.time_ns = MAX(copy.time_ns - begin_ns, 0);
        mirror_notice(m, &copy);
    }
}

static bool same_counters(const struct group *a, const struct group *b)
{
    return !memcmp(&a->place, &b->place, sizeof a->place) && a->cpu == b->cpu && a->tid == b->tid &&
           a->nested == b->nested && a->merged == b->merged && a->event_count == b->event_count &&
           !memcmp(a->events, b->events, a->event_count * sizeof(struct event *));
}

/* Groups keep their order and new ones come last, so one pass pairs the old with the new. */
void mirror_groups(struct mirror *m, const struct reading *reading)
{
    const size_t old_count = m->groups.count;
    size_t old = 0;
    array_reserve(m->groups, reading->group_count);
    for (size_t i = 0; i < reading->group_count; i++) {
        const struct event *events[LIMIT_GROUP_EVENTS];
        struct group like = *reading->groups[i];
        for (size_t k = 0; k < like.event_count; k++)
            events[k] = m->events.at[like.events[k]->index];
        like.events = events;
        like.values = NULL;
        like.merged |= m->merged;
        like.name = m->redaction ? redact_group(m->redaction, &like) : like.name;
        while (old < old_count && !same_counters(m->groups.at[old], &like))
            writer_drop_group(m->writer, m->groups.at[old++]);
        m->groups.at[i] =
            old < old_count ? m->groups.at[old++] : writer_add_group(m->writer, &like);
        writer_rename_group(m->writer, m->groups.at[i], like.name);
    }
    while (old < old_count)
        writer_drop_group(m->writer, m->groups.at[old++]);
    m->groups.count = reading->group_count;
}

void mirror_advance(struct mirror *m, const uint64_t *steps, const uint64_t *levels)
{
    size_t series = 1;
    array_each (each, m->groups) {
        const struct group *group = *each;
        for (size_t i = 0; i < VALUE_FIRST + group->event_count; i++, series++)
            if (i >= VALUE_FIRST && group->events[i - VALUE_FIRST]->kind == KIND_LEVEL)
                group->values[i] = levels[series];
            else
                group->values[i] += steps[series];
    }
}

void mirror_free(struct mirror *m)
{
    array_free(m->events);
    array_free(m->groups);
}
