/* A hash table from byte strings to positions in some array. All zeros is an empty one. */
#pragma once

#include "format/base/memory.h"

#include <stdint.h>

#define MAP_ABSENT SIZE_MAX

struct map {
    struct map_slot *slots;
    size_t count, capacity;
    struct arena keys;
};

size_t map_get(const struct map *, const void *key, size_t size);
/* Returns the value that the key already has, or else stores a copy of it with `value`. */
size_t map_intern(struct map *, const void *key, size_t size, size_t value);
void map_free(struct map *);
