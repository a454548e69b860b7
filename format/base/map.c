#include "format/base/map.h"

#include "format/base/bytes.h"

#include <string.h>

struct map_slot {
    const void *key; /* NULL in a free slot. */
    size_t size, value;
    uint64_t hash;
};

/* Keys can come from a stranger's file. An address in the program, which the file cannot know,
 * keeps it from aiming them all at one slot. */
static uint64_t hash_key(const void *key, size_t size)
{
    static const char salt = 0;
    const uint64_t hash = hash_bytes(HASH_SEED ^ (uintptr_t)&salt, key, size);
    return hash ^ hash >> 32;
}

static struct map_slot *probe(const struct map *map, const void *key, size_t size, uint64_t hash)
{
    for (size_t i = (size_t)hash;; i++) {
        struct map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->key ||
            (slot->hash == hash && slot->size == size && !memcmp(slot->key, key, size)))
            return slot;
    }
}

static void grow(struct map *map)
{
    struct map_slot *old = map->slots;
    const size_t old_capacity = map->capacity;
    map->capacity = MAX(2 * old_capacity, 16);
    map->slots = xcalloc(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].key)
            *probe(map, old[i].key, old[i].size, old[i].hash) = old[i];
    free(old);
}

size_t map_get(const struct map *map, const void *key, size_t size)
{
    if (!map->count)
        return MAP_ABSENT;
    const struct map_slot *slot = probe(map, key, size, hash_key(key, size));
    return slot->key ? slot->value : MAP_ABSENT;
}

size_t map_intern(struct map *map, const void *key, size_t size, size_t value)
{
    if (4 * map->count >= 3 * map->capacity)
        grow(map);
    const uint64_t hash = hash_key(key, size);
    struct map_slot *slot = probe(map, key, size, hash);
    if (!slot->key) {
        *slot = (struct map_slot){ arena_copy(&map->keys, key, size), size, value, hash };
        map->count++;
    }
    return slot->value;
}

void map_free(struct map *map)
{
    free(map->slots);
    arena_free(&map->keys);
    *map = (struct map){ 0 };
}
