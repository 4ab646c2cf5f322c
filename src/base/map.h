/* A hash table from 64-bit keys to 32-bit values. It cannot be iterated, so its order never reaches
 * a result. A zeroed map is empty. */
#ifndef VS_BASE_MAP_H
#define VS_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* "No such id", wherever ids are 32 bits wide. */
#define VS_NONE UINT32_MAX

typedef struct vs_map {
    struct vs_map_entry *entries;
    size_t count;
    size_t capacity; /* 0 or a power of two */
} vs_map;

/* VS_NONE if the key is absent. */
uint32_t vs_map_get(const vs_map *map, uint64_t key);

/* Adds or replaces, and gives what vs_map_get would have. `value` must not be VS_NONE. False if the
 * host is out of memory. */
bool vs_map_swap(vs_map *map, uint64_t key, uint32_t value, uint32_t *old);

static inline bool vs_map_put(vs_map *map, uint64_t key, uint32_t value)
{
    uint32_t old;
    return vs_map_swap(map, key, value, &old);
}

/* Removes the key and returns its value, or VS_NONE. */
uint32_t vs_map_take(vs_map *map, uint64_t key);

void vs_map_clear(vs_map *map);

#endif
