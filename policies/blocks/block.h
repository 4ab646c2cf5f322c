/* Blocks and segments: the pieces that every splitting allocator is made of.
 *
 * A segment is contiguous memory from the device, cut into adjacent blocks. The records live on the
 * host; the memory that they describe is only a range of addresses.
 */
#ifndef VS_BLOCKS_BLOCK_H
#define VS_BLOCKS_BLOCK_H

#include <vramsim/policy.h>

#include "base/slab.h"
#include "base/tree.h"

typedef struct vs_block vs_block;

typedef struct vs_segment {
    vs_segment_info info;
    vs_block *first;
    void *owner;   /* the policy's own: the cache or list that it belongs to */
    uint64_t rank; /* the bytes of all segments made before it, so it orders them by age */
    struct vs_segment *older;
    struct vs_segment *newer;
} vs_segment;

/* What a free reads of a block and of its neighbours comes first, to share a cache line. */
struct vs_block {
    uint32_t state; /* a vs_block_state, or VS_BLOCK_UNMAPPED */
    uint32_t bin;   /* where a free set keeps it */
    uint64_t size;
    vs_block *below; /* its neighbours in the segment, or NULL */
    vs_block *above;
    vs_segment *segment;
    uint64_t address;
    vs_node node;   /* for whichever set holds it */
    uint64_t stamp; /* these two are the policy's own */
    uint64_t serial;
};

/* Part of a reservation with no memory behind it. Walks skip it. */
#define VS_BLOCK_UNMAPPED 3U

/* Owns the records of one allocator. */
typedef struct vs_heap {
    vs_slab blocks;
    vs_slab segments;
    vs_segment *oldest;
    vs_segment *newest;
    uint64_t next_rank;
} vs_heap;

void vs_heap_init(vs_heap *heap);
void vs_heap_clear(vs_heap *heap);

/* Records a new segment and returns its one free block; NULL if the host is out of memory. */
vs_block *vs_heap_add_segment(vs_heap *heap, const vs_segment_info *info, void *owner);

/* Forgets the segment that `block` fills. */
void vs_heap_drop_segment(vs_heap *heap, vs_block *block);

static inline bool vs_block_is_split(const vs_block *block)
{
    return block->below || block->above;
}

static inline bool vs_block_is_free(const vs_block *block)
{
    return block && block->state == VS_BLOCK_FREE;
}

/* Cuts the first `size` bytes, fewer than all, off `block`, and returns them as a new block in the
 * same state. `block` keeps the rest. NULL if the host is out of memory. */
static inline vs_block *vs_block_split(vs_heap *heap, vs_block *block, uint64_t size)
{
    vs_block *front = vs_slab_take(&heap->blocks);
    if (!front)
        return NULL;
    front->address = block->address;
    front->size = size;
    front->below = block->below;
    front->above = block;
    front->segment = block->segment;
    front->stamp = front->serial = 0;
    front->state = block->state;

    if (block->below)
        block->below->above = front;
    else
        block->segment->first = front;
    block->below = front;
    block->address += size;
    block->size -= size;
    return front;
}

/* `block` absorbs its lower neighbour, which must be in no set. */
static inline void vs_block_absorb_below(vs_heap *heap, vs_block *block)
{
    vs_block *gone = block->below;
    block->address = gone->address;
    block->size += gone->size;
    block->below = gone->below;
    if (block->below)
        block->below->above = block;
    else
        block->segment->first = block;
    vs_slab_give(&heap->blocks, gone);
}

/* `block` absorbs its upper neighbour, which must be in no set. */
static inline void vs_block_absorb_above(vs_heap *heap, vs_block *block)
{
    vs_block *gone = block->above;
    block->size += gone->size;
    block->above = gone->above;
    if (block->above)
        block->above->below = block;
    vs_slab_give(&heap->blocks, gone);
}

static inline vs_placement vs_block_placement(vs_block *block)
{
    return (vs_placement){block->address, block->size, {.pointer = block}};
}

/* The bytes of a free block that a flush would return to the driver. */
typedef uint64_t vs_releasable(const vs_block *block);

/* Implements vs_policy.walk. Each mapped run of a reservation is reported as a segment.
 * `releasable` may be NULL if the policy never returns memory. */
void vs_heap_walk(const vs_heap *heap, vs_releasable *releasable, const vs_walker *walker);

#endif
