/* Free blocks, ordered by size and then by a tie-break, for exact best fit.
 *
 * Sizes are binned as in TLSF (Masmano et al., 2004): by their power of two, then by the next five
 * bits. Two bitmaps find the next bin that is not empty in constant time. Unlike in TLSF each bin
 * is an ordered tree, so the choice is exact. Bins mostly hold one block or none, which the inline
 * paths handle without a call; the worst case is O(log n).
 */
#ifndef VS_BLOCKS_FREE_SET_H
#define VS_BLOCKS_FREE_SET_H

#include "base/arith.h"
#include "blocks/block.h"

enum {
    VS_BIN_BITS = 5,
    VS_SMALLEST_BINNED_LOG2 = 8, /* smaller sizes share the first bin */
    VS_LARGEST_BINNED_LOG2 = 39, /* larger ones share the last */
    VS_BIN_COUNT = (VS_LARGEST_BINNED_LOG2 - VS_SMALLEST_BINNED_LOG2 + 1) << VS_BIN_BITS,
    VS_BIN_WORDS = VS_BIN_COUNT / 64
};

/* A zeroed set is empty. */
typedef struct vs_free_set {
    uint64_t used_words;
    uint64_t used_bins[VS_BIN_WORDS];
    vs_tree bins[VS_BIN_COUNT];
} vs_free_set;

static inline vs_block *vs_block_of(const vs_node *node)
{
    return node ? VS_OWNER(node, vs_block, node) : NULL;
}

static inline uint32_t vs_bin_for(uint64_t size)
{
    size = vs_max(size, UINT64_C(1) << VS_SMALLEST_BINNED_LOG2);
    size = vs_min(size, (UINT64_C(2) << VS_LARGEST_BINNED_LOG2) - 1);
    unsigned log2 = vs_floor_log2(size);
    uint32_t step = (uint32_t)(size >> (log2 - VS_BIN_BITS)) & ((1U << VS_BIN_BITS) - 1);
    return (log2 - VS_SMALLEST_BINNED_LOG2) << VS_BIN_BITS | step;
}

/* Among blocks of one size the lowest `tie` comes first; no two of them may have the same. The
 * block's size must not change while it is in the set. */
static inline void vs_free_set_insert(vs_free_set *set, vs_block *block, uint64_t tie)
{
    uint32_t bin = vs_bin_for(block->size);
    block->bin = bin;
    block->node = (vs_node){.key = block->size, .tie = tie};
    if (set->bins[bin].root) {
        vs_tree_insert(&set->bins[bin], &block->node);
        return;
    }
    set->bins[bin].root = &block->node;
    set->used_bins[bin / 64] |= UINT64_C(1) << bin % 64;
    set->used_words |= UINT64_C(1) << bin / 64;
}

static inline void vs_free_set_remove(vs_free_set *set, vs_block *block)
{
    uint32_t bin = block->bin;
    vs_node *node = &block->node;
    if ((uintptr_t)node->parent | (uintptr_t)node->child[0] | (uintptr_t)node->child[1]) {
        vs_tree_remove(&set->bins[bin], node);
        return;
    }
    set->bins[bin].root = NULL;
    set->used_bins[bin / 64] &= ~(UINT64_C(1) << bin % 64);
    set->used_words &= ~((uint64_t)(set->used_bins[bin / 64] == 0) << bin / 64);
}

/* The lookups give NULL if there is no such block. */

/* The first block in any bin after `bin`. */
static inline vs_block *vs_free_set_after_bin(const vs_free_set *set, uint32_t bin)
{
    uint32_t word = bin / 64;
    uint64_t bins = set->used_bins[word] & (~UINT64_C(1) << bin % 64);
    if (!bins) {
        uint64_t words = set->used_words & (~UINT64_C(1) << word);
        if (!words)
            return NULL;
        word = (uint32_t)__builtin_ctzll(words);
        bins = set->used_bins[word];
    }
    return vs_block_of(vs_tree_first(&set->bins[word * 64 + (uint32_t)__builtin_ctzll(bins)]));
}

/* The first block with at least `size` bytes. It stays in the set. */
static inline vs_block *vs_free_set_best_fit(const vs_free_set *set, uint64_t size)
{
    uint32_t bin = vs_bin_for(size);
    vs_node *node = vs_tree_at_least(&set->bins[bin], size);
    return node ? vs_block_of(node) : vs_free_set_after_bin(set, bin);
}

static inline vs_block *vs_free_set_first(const vs_free_set *set)
{
    return vs_free_set_best_fit(set, 0);
}

vs_block *vs_free_set_last(const vs_free_set *set);
vs_block *vs_free_set_next(const vs_free_set *set, const vs_block *block);
vs_block *vs_free_set_previous(const vs_free_set *set, const vs_block *block);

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
