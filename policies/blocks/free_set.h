/* Free blocks, ordered by size and then by a tie-break, for exact best fit.
 *
 * Sizes are binned as in TLSF (Masmano et al., 2004): by their power of two, then by the next four
 * bits. A bitmap finds the next bin that is not empty in constant time. Unlike in TLSF each bin
 * is a sorted list, so the choice is exact. Most requests take or add the head of a list, and the
 * inline paths do that without asking how long the list is, which a processor could not predict.
 *
 * A walk along a list makes every few blocks that it passes a signpost, and starts from the nearest
 * one, which a tree finds. A block becomes a signpost at most once, so each operation takes
 * amortized O(log n) time.
 *
 * The bins take 10 KiB, too much for each of thousands of idle streams. So a set has only one
 * until it has been used enough to pay for them.
 */
#ifndef VS_BLOCKS_FREE_SET_H
#define VS_BLOCKS_FREE_SET_H

#include "base/arith.h"
#include "blocks/block.h"

enum {
    VS_BIN_BITS = 4,
    VS_FINEST_BIN_LOG2 = 9, /* no bin is narrower than 512 bytes */
    VS_BIN_COUNT = 448,     /* the last takes all sizes from just under 1 TiB */
    VS_BIN_WORDS = VS_BIN_COUNT / 64
};

/* A zeroed set is empty. One that has held a block must not be moved. */
typedef struct vs_free_set {
    uint64_t used_bins[VS_BIN_WORDS];
    uint32_t last_bin; /* 0 while there is only one */
    uint32_t early_insertions;
    vs_block **heads; /* by bin; each is NULL until its bin is first used */
    vs_tree *signposts;
    vs_block *only_head;
    vs_tree only_signposts;
    vs_block end; /* of every list; larger than any block */
} vs_free_set;

void vs_free_set_clear(vs_free_set *set);

static inline vs_block *vs_block_of(const vs_node *node)
{
    return node ? VS_OWNER(node, vs_block, node) : NULL;
}

static inline uint32_t vs_bin_for(const vs_free_set *set, uint64_t size)
{
    unsigned width_log2 =
        vs_floor_log2(size | UINT64_C(1) << (VS_FINEST_BIN_LOG2 + VS_BIN_BITS)) - VS_BIN_BITS;
    uint64_t bin = ((width_log2 - VS_FINEST_BIN_LOG2) << VS_BIN_BITS) + (size >> width_log2);
    return (uint32_t)vs_min(bin, set->last_bin);
}

/* Whether `block` is smaller, or as large with a lower tie-break. */
static inline bool vs_block_precedes(const vs_block *block, uint64_t size, uint64_t tie)
{
    return block->size < size + (block->tie < tie);
}

/* The link in a bin's list that points to the first block that does not precede `size` and `tie`.
 */
vs_block **vs_free_set_seek(vs_free_set *set, uint32_t bin, uint64_t size, uint64_t tie);

/* Readies a set with one bin for an insertion. */
void vs_free_set_prepare(vs_free_set *set);

/* Among blocks of one size the lowest `tie` comes first; no two of them may have the same. The
 * block's size must not change while it is in the set. */
static inline void vs_free_set_insert(vs_free_set *set, vs_block *block, uint64_t tie)
{
    if (VS_UNLIKELY(set->last_bin == 0))
        vs_free_set_prepare(set);
    uint32_t bin = vs_bin_for(set, block->size);
    vs_block **link = &set->heads[bin];
    if (VS_UNLIKELY(!*link || vs_block_precedes(*link, block->size, tie)))
        link = vs_free_set_seek(set, bin, block->size, tie);
    vs_block *next = *link;
    block->bin = (uint16_t)bin;
    block->is_signpost = false;
    block->tie = tie;
    block->next = next;
    block->link = link;
    next->link = &block->next;
    *link = block;
    set->used_bins[bin / 64] |= UINT64_C(1) << bin % 64;
}

static inline void vs_free_set_remove(vs_free_set *set, vs_block *block)
{
    uint32_t bin = block->bin;
    if (VS_UNLIKELY(block->is_signpost))
        vs_tree_remove(&set->signposts[bin], &block->node);
    vs_block *next = block->next;
    vs_block **link = block->link;
    next->link = link;
    *link = next;
    set->used_bins[bin / 64] ^= (uint64_t)(set->heads[bin] == &set->end) << bin % 64;
}

/* The lookups give NULL if there is no such block. */

/* The first block in `bin` or any later one. */
static inline vs_block *vs_free_set_from_bin(const vs_free_set *set, uint32_t bin)
{
    uint32_t word = bin / 64;
    uint64_t bins = set->used_bins[word] & (UINT64_MAX << bin % 64);
    while (!bins) {
        if (++word == VS_BIN_WORDS)
            return NULL;
        bins = set->used_bins[word];
    }
    return set->heads[word * 64 + (uint32_t)__builtin_ctzll(bins)];
}

/* The slow path of vs_free_set_best_fit, for a bin whose head is too small. */
vs_block *vs_free_set_fit_past_head(vs_free_set *set, uint32_t bin, uint64_t size);

/* The first block with at least `size` bytes. It stays in the set. */
static inline vs_block *vs_free_set_best_fit(vs_free_set *set, uint64_t size)
{
    uint32_t bin = vs_bin_for(set, size);
    vs_block *block = vs_free_set_from_bin(set, bin);
    if (VS_UNLIKELY(block && block->size < size))
        return vs_free_set_fit_past_head(set, bin, size);
    return block;
}

static inline vs_block *vs_free_set_first(const vs_free_set *set)
{
    return vs_free_set_from_bin(set, 0);
}

vs_block *vs_free_set_find(vs_free_set *set, uint64_t size, uint64_t tie);
vs_block *vs_free_set_last(vs_free_set *set);
vs_block *vs_free_set_next(const vs_free_set *set, const vs_block *block);
vs_block *vs_free_set_previous(vs_free_set *set, const vs_block *block);

/* `block`, which is in no set, absorbs each free neighbour, the lower first. They leave `set`. */
static inline void vs_free_set_coalesce(vs_free_set *set, vs_heap *heap, vs_block *block)
{
    if (vs_block_is_free(block->below)) {
        vs_free_set_remove(set, block->below);
        vs_block_absorb_below(heap, block);
    }
    if (vs_block_is_free(block->above)) {
        vs_free_set_remove(set, block->above);
        vs_block_absorb_above(heap, block);
    }
}

#endif
