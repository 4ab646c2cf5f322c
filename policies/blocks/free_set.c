#include "blocks/free_set.h"

#include <stdlib.h>

enum {
    STEPS_BETWEEN_SIGNPOSTS = 12,
    INSERTIONS_BEFORE_BINS = 256
};

typedef struct all_bins {
    vs_block *heads[VS_BIN_COUNT];
    vs_tree signposts[VS_BIN_COUNT];
} all_bins;

void vs_free_set_clear(vs_free_set *set)
{
    if (set->last_bin > 0)
        free(VS_OWNER(set->heads, all_bins, heads));
    *set = (vs_free_set){0};
}

/* If the host is out of memory, one bin goes on serving. */
void vs_free_set_prepare(vs_free_set *set)
{
    set->heads = &set->only_head;
    set->signposts = &set->only_signposts;
    all_bins *bins =
        ++set->early_insertions == INSERTIONS_BEFORE_BINS ? calloc(1, sizeof *bins) : NULL;
    if (!bins)
        return;
    vs_block *next = set->only_head;
    *set = (vs_free_set){.last_bin = VS_BIN_COUNT - 1, .heads = bins->heads, bins->signposts};
    while (next != &set->end) {
        vs_block *block = next;
        next = block->next;
        vs_free_set_insert(set, block, block->tie);
    }
}

static void make_signpost(vs_free_set *set, vs_block *block)
{
    block->is_signpost = true;
    block->node = (vs_node){.key = block->size, .tie = block->tie};
    vs_tree_insert(&set->signposts[block->bin], &block->node);
}

vs_block **vs_free_set_seek(vs_free_set *set, uint32_t bin, uint64_t size, uint64_t tie)
{
    if (!set->heads[bin]) {
        set->end.size = UINT64_MAX;
        set->heads[bin] = &set->end;
    }
    vs_block *signpost = vs_block_of(vs_tree_before(&set->signposts[bin], size, tie));
    vs_block **link = signpost ? &signpost->next : &set->heads[bin];
    for (size_t steps = 1; vs_block_precedes(*link, size, tie); steps++) {
        if (steps % STEPS_BETWEEN_SIGNPOSTS == 0)
            make_signpost(set, *link);
        link = &(*link)->next;
    }
    return link;
}

/* `block`, or if that is the end of the list of `bin`, the first block after that. */
static vs_block *or_next_bin(const vs_free_set *set, uint32_t bin, vs_block *block)
{
    if (block != &set->end)
        return block;
    return bin + 1 < VS_BIN_COUNT ? vs_free_set_from_bin(set, bin + 1) : NULL;
}

vs_block *vs_free_set_fit_past_head(vs_free_set *set, uint32_t bin, uint64_t size)
{
    return or_next_bin(set, bin, *vs_free_set_seek(set, bin, size, 0));
}

vs_block *vs_free_set_find(vs_free_set *set, uint64_t size, uint64_t tie)
{
    vs_block *block = set->heads ? *vs_free_set_seek(set, vs_bin_for(set, size), size, tie) : NULL;
    return block && block->size == size && block->tie == tie ? block : NULL;
}

vs_block *vs_free_set_next(const vs_free_set *set, const vs_block *block)
{
    return or_next_bin(set, block->bin, block->next);
}

/* The last block in any bin before `bin`, which may be VS_BIN_COUNT. */
static vs_block *before_bin(vs_free_set *set, uint32_t bin)
{
    uint32_t word = bin / 64;
    uint64_t bins =
        word < VS_BIN_WORDS ? set->used_bins[word] & ((UINT64_C(1) << bin % 64) - 1) : 0;
    while (!bins) {
        if (word == 0)
            return NULL;
        bins = set->used_bins[--word];
    }
    vs_block **last_link = vs_free_set_seek(set, word * 64 + vs_floor_log2(bins), UINT64_MAX, 0);
    return VS_OWNER(last_link, vs_block, next);
}

vs_block *vs_free_set_last(vs_free_set *set)
{
    return before_bin(set, VS_BIN_COUNT);
}

vs_block *vs_free_set_previous(vs_free_set *set, const vs_block *block)
{
    if (block->link == &set->heads[block->bin])
        return before_bin(set, block->bin);
    return VS_OWNER(block->link, vs_block, next);
}
