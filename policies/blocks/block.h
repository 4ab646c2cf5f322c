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
typedef struct vs_segment vs_segment;

/* What a request reads of a block's neighbours, in the segment or in a free set, comes first and
 * fills one cache line. */
struct vs_block {
    uint32_t state; /* a vs_block_state, or one of the VS_BLOCK_ macros below */
    uint16_t bin;   /* these five belong to the free set that holds the block */
    bool is_signpost;
    uint64_t tie;
    vs_block *next;
    vs_block **link;
    uint64_t size;
    uint64_t address;
    vs_block *below; /* its neighbours in the segment, or the segment's edge */
    vs_block *above;

    vs_segment *segment;
    uint64_t stamp; /* these two are the policy's own */
    uint64_t serial;
    vs_node node; /* the policy's own too, while the block is in no free set */
};

/* Part of a reservation with no memory behind it. Walks skip it. */
#define VS_BLOCK_UNMAPPED 3U
#define VS_BLOCK_EDGE 4U

/* In use as part of a block at an alias. Walks skip it. */
#define VS_BLOCK_ALIASED 5U

struct vs_segment {
    vs_block edge; /* closes the blocks into a ring, so that each has two neighbours */
    void *owner;   /* the policy's own: the cache or list that it belongs to */
    vs_segment_info info;
    uint64_t rank; /* the bytes of all segments made before it, so it orders them by age */
    vs_segment *older;
    vs_segment *newer;
};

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

static inline vs_block *vs_segment_first(const vs_segment *segment)
{
    return segment->edge.above;
}

static inline bool vs_block_is_edge(const vs_block *block)
{
    return block->state == VS_BLOCK_EDGE;
}

static inline bool vs_block_is_split(const vs_block *block)
{
    return block->below != block->above;
}

static inline bool vs_block_is_free(const vs_block *block)
{
    return block->state == VS_BLOCK_FREE;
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

    block->below->above = front;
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
    block->below->above = block;
    vs_slab_give(&heap->blocks, gone);
}

/* `block` absorbs its upper neighbour, which must be in no set. */
static inline void vs_block_absorb_above(vs_heap *heap, vs_block *block)
{
    vs_block *gone = block->above;
    block->size += gone->size;
    block->above = gone->above;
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
