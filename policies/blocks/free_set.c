#include "blocks/free_set.h"

/* The last block in any bin before `bin`, which may be VS_BIN_COUNT. */
static vs_block *before_bin(const vs_free_set *set, uint32_t bin)
{
    uint32_t word = bin / 64;
    uint64_t bins =
        word < VS_BIN_WORDS ? set->used_bins[word] & ((UINT64_C(1) << bin % 64) - 1) : 0;
    if (!bins) {
        uint64_t words = set->used_words & ((UINT64_C(1) << word) - 1);
        if (!words)
            return NULL;
        word = vs_floor_log2(words);
        bins = set->used_bins[word];
    }
    return vs_block_of(vs_tree_last(&set->bins[word * 64 + vs_floor_log2(bins)]));
}

vs_block *vs_free_set_last(const vs_free_set *set)
{
    return before_bin(set, VS_BIN_COUNT);
}

vs_block *vs_free_set_next(const vs_free_set *set, const vs_block *block)
{
    vs_node *next = vs_tree_next(&block->node);
    return next ? vs_block_of(next) : vs_free_set_after_bin(set, block->bin);
}

vs_block *vs_free_set_previous(const vs_free_set *set, const vs_block *block)
{
    vs_node *previous = vs_tree_previous(&block->node);
    return previous ? vs_block_of(previous) : before_bin(set, block->bin);
}
