/* Interning: gives each distinct run of bytes a dense id, in order of first appearance. */
#ifndef VS_BASE_INTERN_H
#define VS_BASE_INTERN_H

#include "base/array.h"
#include "base/map.h"

typedef struct vs_interned {
    size_t offset;
    uint32_t size;
    uint32_t hash;
} vs_interned;

/* A zeroed table is empty. */
typedef struct vs_interner {
    VS_ARRAY(char) bytes;
    VS_ARRAY(vs_interned) entries;
    uint32_t *buckets; /* id + 1, or 0 */
    size_t bucket_count;
} vs_interner;

/* The id of these bytes, or VS_NONE if the host is out of memory. They must not lie in the table.
 */
uint32_t vs_intern(vs_interner *table, const void *bytes, size_t size);

/* The id of these bytes, or VS_NONE if they were never interned. */
uint32_t vs_intern_find(const vs_interner *table, const void *bytes, size_t size);

/* Aligned to four bytes and followed by a NUL. Valid until the next vs_intern. */
static inline const void *vs_interned_bytes(const vs_interner *table, uint32_t id)
{
    return table->bytes.items + table->entries.items[id].offset;
}

static inline size_t vs_interned_size(const vs_interner *table, uint32_t id)
{
    return table->entries.items[id].size;
}

void vs_interner_clear(vs_interner *table);

#endif
