/* Open addressing with linear probing, at most half full. A small table is kept emptier: it stays
 * in the cache anyway, and a probe that ends at once is one that the processor predicts. */
#include "base/map.h"

#include <stdlib.h>

#include "base/arith.h"

typedef struct vs_map_entry {
    uint64_t key;
    uint32_t value_plus_one; /* 0 marks an empty entry */
} entry;

enum {
    SMALL_CAPACITY = 2048
};

static bool is_full(const vs_map *map)
{
    return map->count >= map->capacity / (map->capacity < SMALL_CAPACITY ? 8 : 2);
}

static size_t home(const vs_map *map, uint64_t key)
{
    return (size_t)(vs_mix(0, key) >> 16) & (map->capacity - 1);
}

/* The entry that holds `key`, or the empty one where it belongs. */
static entry *probe(const vs_map *map, uint64_t key)
{
    size_t index = home(map, key);
    while (map->entries[index].value_plus_one && map->entries[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

static bool grow(vs_map *map)
{
    vs_map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    larger.entries = calloc(larger.capacity, sizeof(entry));
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->entries[i].value_plus_one)
            *probe(&larger, map->entries[i].key) = map->entries[i];
    }
    free(map->entries);
    *map = larger;
    return true;
}

uint32_t vs_map_get(const vs_map *map, uint64_t key)
{
    return map->count ? probe(map, key)->value_plus_one - 1 : VS_NONE;
}

bool vs_map_swap(vs_map *map, uint64_t key, uint32_t value, uint32_t *old)
{
    if (is_full(map) && !grow(map))
        return false;
    entry *place = probe(map, key);
    *old = place->value_plus_one - 1;
    map->count += place->value_plus_one == 0;
    *place = (entry){key, value + 1};
    return true;
}

/* Empties an entry, moving up those that had probed past it. */
static void vacate(vs_map *map, size_t hole)
{
    size_t mask = map->capacity - 1;
    for (size_t i = (hole + 1) & mask; map->entries[i].value_plus_one; i = (i + 1) & mask) {
        size_t distance_from_home = (i - home(map, map->entries[i].key)) & mask;
        if (distance_from_home >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole].value_plus_one = 0;
    map->count--;
}

uint32_t vs_map_take(vs_map *map, uint64_t key)
{
    if (map->count == 0)
        return VS_NONE;
    entry *place = probe(map, key);
    uint32_t value = place->value_plus_one - 1;
    if (value != VS_NONE)
        vacate(map, (size_t)(place - map->entries));
    return value;
}

void vs_map_clear(vs_map *map)
{
    free(map->entries);
    *map = (vs_map){0};
}
