/* See places.h. */
#include "report/import/places.h"

enum {
    MAX_CORE_THREADS = 8
};

/* Ids are unique in the machine. The first die's units keep perf's numbers, and the others count on
 * from there, which relies on perf printing them in order. */
static int32_t unique_id(struct places *places, enum scope scope, const struct row_id *id,
                         int32_t number)
{
    const int32_t die = scope == SCOPE_DIE ? 0 : id->die;
    const int32_t key[] = { id->socket, die, number };
    struct map *ids = &places->ids[scope];
    size_t known = map_get(ids, key, sizeof key);
    if (known != MAP_ABSENT)
        return (int32_t)known;
    int32_t *next = &places->next_id[scope];
    if (!places->ids[SCOPE_DIE].count && !ids->count) {
        places->first_socket = id->socket;
        places->first_die = id->die;
    }
    bool first =
        id->socket == places->first_socket && (scope == SCOPE_DIE || id->die == places->first_die);
    int32_t unique = first ? MAX(number, *next) : *next;
    *next = unique + 1;
    map_intern(ids, key, sizeof key, (size_t)unique);
    return unique;
}

static struct place place_of_cpu(struct places *places, int32_t number)
{
    struct writer *writer = places->events->writer;
    if (!catalog_cpu(writer_catalog(writer), number))
        writer_cpu(writer, &(struct cpu){ place_alone(SCOPE_CPU, number), "" });
    return catalog_cpu(writer_catalog(writer), number)->place;
}

static struct place place_of_row(struct places *places, const struct row_id *id)
{
    if (id->scope == SCOPE_CPU)
        return place_of_cpu(places, id->number);
    if (id->socket == UNKNOWN)
        return place_alone(id->scope, id->number);
    struct place place = place_alone(SCOPE_SOCKET, id->socket);
    if (id->die != UNKNOWN || id->scope == SCOPE_DIE)
        place.in[SCOPE_DIE] = unique_id(places, SCOPE_DIE, id, id->die);
    if (id->scope == SCOPE_CORE || id->scope == SCOPE_L3)
        place.in[id->scope] = unique_id(places, id->scope, id, id->number);
    return place;
}

/* Moves the site up to the unit of that scope which holds it. */
static void widen(struct places *places, struct site *site, enum scope scope)
{
    if (site->scope == SCOPE_CPU && scope != SCOPE_SYSTEM) {
        site->place = catalog_place(writer_catalog(places->events->writer), scope, site->cpu);
    } else {
        for (int below = (int)scope + 1; below < SCOPE_COUNT; below++)
            site->place.in[below] = UNKNOWN;
    }
    site->scope = scope;
    site->widened = true;
    site->name = "";
}

static void find_core(struct places *places, struct site *site, struct log_event *event)
{
    const int32_t core = site->place.in[SCOPE_CORE];
    if (core == UNKNOWN) {
        site->apart = event->any_thread;
        if (event->any_thread)
            log_event_notice(places->events, event, NOTICE_SIBLINGS_APART);
        return;
    }
    /* Whichever way perf reads a core's counter, every thread of the core sees the same one. */
    uintptr_t key[] = { (uintptr_t)event, (uintptr_t)core, 0 };
    while (key[2] < MAX_CORE_THREADS &&
           map_intern(&places->siblings, key, sizeof key, (size_t)site->cpu) != (size_t)site->cpu)
        key[2]++;
    site->sibling = key[2];
    widen(places, site, SCOPE_CORE);
}

static void find_real_scope(struct places *places, struct site *site, const struct row *row,
                            struct log_event *event)
{
    if (event->scope == SCOPE_CORE && site->scope == SCOPE_CPU) {
        find_core(places, site, event);
    } else if (event->any_thread) {
        if (row->cpus > 1 || site->scope != SCOPE_CORE)
            log_event_notice(places->events, event, NOTICE_SIBLINGS_ADDED);
    } else if (event->scope < site->scope) {
        enum scope scope = site->place.in[event->scope] != UNKNOWN ? event->scope : SCOPE_SOCKET;
        if (site->place.in[scope] == UNKNOWN) {
            scope = SCOPE_SYSTEM;
            if (site->scope == SCOPE_CPU)
                log_event_notice(places->events, event, NOTICE_NO_SOCKET);
        }
        widen(places, site, scope);
    }
}

/* "/a/b/" and "a/b" are one cgroup, and the root is "". */
static struct span bare_path(struct span path)
{
    while (span_take(&path, "/"))
        continue;
    while (!span_empty(path) && path.end[-1] == '/')
        path.end--;
    return path;
}

static void make_task(struct site *site, enum scope scope, int32_t id)
{
    site->scope = scope;
    site->place = place_alone(scope, id);
}

struct site places_find(struct places *places, const struct row *row, struct log_event *event)
{
    const struct row_id *id = &row->id;
    struct site site = {
        .scope = id->scope,
        .place = place_of_row(places, id),
        .cpu = id->scope == SCOPE_CPU ? id->number : UNKNOWN,
        .tid = id->scope == SCOPE_THREAD ? id->number : UNKNOWN,
        .name = "",
    };
    if (!span_empty(row->cgroup)) {
        struct map *ids = &places->ids[SCOPE_CGROUP];
        struct span path = bare_path(row->cgroup);
        make_task(&site, SCOPE_CGROUP,
                  (int32_t)map_intern(ids, path.at, span_length(path), ids->count));
        site.name = arena_span(&places->arena, row->cgroup.at, span_length(row->cgroup));
    } else if (id->scope == SCOPE_THREAD) {
        site.name = arena_span(&places->arena, id->name.at, span_length(id->name));
    } else if (id->scope == SCOPE_SYSTEM && target_is_task(places->target) &&
               event->scope >= SCOPE_CORE) {
        make_task(&site, SCOPE_PROCESS, places->pid);
    } else {
        if (id->socket != UNKNOWN && id->scope != SCOPE_SOCKET && !id->inner)
            site.name = arena_span(&places->arena, id->text.at, span_length(id->text));
        find_real_scope(places, &site, row, event);
    }
    return site;
}

bool places_nested(const struct places *places, const struct site *site)
{
    if (site->scope != SCOPE_CGROUP)
        return site->apart;
    struct span path = bare_path((struct span){ site->name, strchr(site->name, 0) });
    for (const char *end = path.at; end < path.end; end++)
        if ((end == path.at || *end == '/') &&
            map_get(&places->ids[SCOPE_CGROUP], path.at, (size_t)(end - path.at)) != MAP_ABSENT)
            return true;
    return false;
}

void places_free(struct places *places)
{
    for (size_t i = 0; i < SCOPE_COUNT; i++)
        map_free(&places->ids[i]);
    map_free(&places->siblings);
    arena_free(&places->arena);
}
