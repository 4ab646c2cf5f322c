/* Free blocks in the order of their arrival, for first fit from the newest.
 *
 * It answers as a scan of a last-in, first-out list would, in O(log n). Blocks take consecutive
 * leaves of a binary tree in which each node holds the largest size below it. When the leaves run
 * out, the blocks move together; at least half are then empty, so that costs O(1) amortized.
 */
#ifndef VS_BLOCKS_RECENT_SET_H
#define VS_BLOCKS_RECENT_SET_H

#include "base/arith.h"
#include "blocks/block.h"

/* A zeroed set is empty. A member's `bin` is its leaf. */
typedef struct vs_recent_set {
    uint64_t *largest; /* node 1 is the root; node n has children 2n and 2n + 1 */
    vs_block **blocks; /* by leaf; NULL where there is none */
    uint32_t leaf_count;
    uint32_t end; /* one past the newest block's leaf */
} vs_recent_set;

void vs_recent_set_clear(vs_recent_set *set);

/* The slow path of vs_recent_set_push. */
bool vs_recent_set_compact(vs_recent_set *set);

static inline void vs_recent_set_update(vs_recent_set *set, uint32_t leaf, uint64_t size)
{
    size_t node = (size_t)set->leaf_count + leaf;
    for (; node > 0 && set->largest[node] != size; node /= 2) {
        set->largest[node] = size;
        size = vs_max(size, set->largest[node ^ 1]);
    }
}

/* Adds `block` as the newest. False if the host is out of memory. */
static inline bool vs_recent_set_push(vs_recent_set *set, vs_block *block)
{
    if (set->end == set->leaf_count && !vs_recent_set_compact(set))
        return false;
    block->bin = set->end++;
    set->blocks[block->bin] = block;
    vs_recent_set_update(set, block->bin, block->size);
    return true;
}

/* To be called after the size of a member has changed. It keeps its place. */
static inline void vs_recent_set_resize(vs_recent_set *set, const vs_block *block)
{
    vs_recent_set_update(set, block->bin, block->size);
}

static inline void vs_recent_set_remove(vs_recent_set *set, const vs_block *block)
{
    set->blocks[block->bin] = NULL;
    vs_recent_set_update(set, block->bin, 0);
    while (set->end > 0 && !set->blocks[set->end - 1])
        set->end--;
}

/* The newest block of at least `size` bytes under `node`, which must have one. */
static inline vs_block *vs_recent_set_descend(const vs_recent_set *set, size_t node, uint64_t size)
{
    while (node < set->leaf_count)
        node = 2 * node + (set->largest[2 * node + 1] >= size);
    return set->blocks[node - set->leaf_count];
}

/* The lookups take a `size` above 0, and give NULL if there is no such block. */

/* The newest block with at least `size` bytes. It stays in the set. */
static inline vs_block *vs_recent_set_first_fit(const vs_recent_set *set, uint64_t size)
{
    if (set->end == 0 || set->largest[1] < size)
        return NULL;
    vs_block *newest = set->blocks[set->end - 1];
    return newest->size >= size ? newest : vs_recent_set_descend(set, 1, size);
}

/* Likewise, among the blocks that are older than the member `block`. */
vs_block *vs_recent_set_next_fit(const vs_recent_set *set, const vs_block *block, uint64_t size);

#endif
