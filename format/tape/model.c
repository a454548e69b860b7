#include "format/tape/model.h"

#include <strings.h>

static const char *const scope_names[SCOPE_COUNT] = {
    "system",  "socket", "die",     "node",   "l3",     "core",   "cpu",
    "channel", "link",   "process", "thread", "cgroup", "region",
};

const char *scope_name(enum scope scope)
{
    return scope_names[scope];
}

bool scope_parse(const char *name, enum scope *scope)
{
    for (*scope = 0; *scope < SCOPE_COUNT; ++*scope)
        if (!strcasecmp(name, scope_names[*scope]))
            return true;
    return false;
}

struct place place_alone(enum scope scope, int32_t id)
{
    struct place place;
    for (int i = 0; i < SCOPE_COUNT; i++)
        place.in[i] = UNKNOWN;
    place.in[scope] = id;
    place.in[SCOPE_SYSTEM] = 0;
    return place;
}
