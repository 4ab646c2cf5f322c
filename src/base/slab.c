#include "base/slab.h"

#include <stdlib.h>

#include "base/arith.h"

enum {
    FIRST_CHUNK_RECORDS = 32,
    LARGEST_CHUNK_RECORDS = 4096
};

void *vs_slab_grow(vs_slab *slab)
{
    size_t count = vs_min(vs_max(slab->record_count, FIRST_CHUNK_RECORDS), LARGEST_CHUNK_RECORDS);
    vs_slab_link *chunk = malloc(sizeof *chunk + count * slab->record_size);
    if (!chunk)
        return NULL;
    chunk->next = slab->chunks;
    slab->chunks = chunk;
    slab->record_count += count;

    char *records = (char *)(chunk + 1);
    for (size_t i = count - 1; i > 0; i--)
        vs_slab_give(slab, records + i * slab->record_size);
    return records;
}

void vs_slab_clear(vs_slab *slab)
{
    while (slab->chunks) {
        vs_slab_link *next = slab->chunks->next;
        free(slab->chunks);
        slab->chunks = next;
    }
    *slab = (vs_slab){.record_size = slab->record_size};
}
