/* A pool of equal-sized records that never move, so that a replay does not call malloc per event.
 */
#ifndef VS_BASE_SLAB_H
#define VS_BASE_SLAB_H

#include <stddef.h>

typedef struct vs_slab_link {
    struct vs_slab_link *next;
} vs_slab_link;

/* Set `record_size`, which must be a multiple of the size of a pointer, and zero the rest. */
typedef struct vs_slab {
    size_t record_size;
    size_t record_count;
    vs_slab_link *spare;
    vs_slab_link *chunks;
    char *fresh; /* the part of the newest chunk that was never taken, and so never touched */
    char *fresh_end;
} vs_slab;

/* The slow path of vs_slab_take. */
void *vs_slab_take_fresh(vs_slab *slab);

/* An uninitialized record, or NULL if the host is out of memory. */
static inline void *vs_slab_take(vs_slab *slab)
{
    vs_slab_link *record = slab->spare;
    if (!record)
        return vs_slab_take_fresh(slab);
    slab->spare = record->next;
    return record;
}

static inline void vs_slab_give(vs_slab *slab, void *record)
{
    vs_slab_link *link = record;
    link->next = slab->spare;
    slab->spare = link;
}

/* Frees every record, taken or not. */
void vs_slab_clear(vs_slab *slab);

#endif
