#include "base/slab.h"

#include <stdlib.h>

#include "base/arith.h"

enum {
    FIRST_CHUNK_RECORDS = 32,
    LARGEST_CHUNK_RECORDS = 4096
};

static char *start_of_next_line(char *pointer)
{
    return pointer + -(uintptr_t)pointer % VS_CACHE_LINE;
}

static bool add_chunk(vs_slab *slab)
{
    size_t count = vs_min(vs_max(slab->record_count, FIRST_CHUNK_RECORDS), LARGEST_CHUNK_RECORDS);
    size_t size = count * slab->record_size;
    vs_slab_link *chunk = malloc(sizeof *chunk + VS_CACHE_LINE + size);
    if (!chunk)
        return false;
    chunk->next = slab->chunks;
    slab->chunks = chunk;
    slab->record_count += count;
    slab->fresh = start_of_next_line((char *)(chunk + 1));
    slab->fresh_end = slab->fresh + size;
    return true;
}

void *vs_slab_take_fresh(vs_slab *slab)
{
    if (slab->fresh == slab->fresh_end && !add_chunk(slab))
        return NULL;
    void *record = slab->fresh;
    slab->fresh += slab->record_size;
    return record;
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
