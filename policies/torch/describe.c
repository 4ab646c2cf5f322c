/* A description is the settings, and then each segment, in the order that breaks ties, with its
 * blocks. A word for a segment or a block has a tag in its low bits, which for a live block is its
 * place in the caller's list. */
#include "torch/torch.h"

enum {
    TAG_BITS = 24,
    TAG_MASK = (1 << TAG_BITS) - 1,
    TAG_SEGMENT = TAG_MASK,
    TAG_FREE = TAG_MASK - 1,
    TAG_UNMAPPED = TAG_MASK - 2,
    MOST_LIVE = TAG_UNMAPPED
};

enum {
    WORD_TRAITS,
    WORD_FLAGS,
    WORD_MAX_SPLIT,
    WORD_NON_SPLIT_ROUNDING,
    WORD_BYPASS, /* this and the divisions, only with other than plain rounding */
    WORD_DIVISIONS
};

void vs_torch_watch(void *state, vs_torch_watcher watcher)
{
    ((vs_torch *)state)->watcher = watcher;
}

static vs_segment *segment_of(const vs_node *node)
{
    return VS_OWNER(node, vs_segment, edge.node);
}

static size_t settings_length(const vs_torch *torch, bool small)
{
    if (torch->plain_rounding)
        return WORD_BYPASS;
    return WORD_DIVISIONS + (small ? 1 : VS_TORCH_DIVISION_SLOTS);
}

/* Describing */

static bool can_describe(const vs_torch *torch, bool small)
{
    bool collects = torch->ages_blocks && torch->cap != VS_TORCH_UNLIMITED;
    return !vs_torch_has(torch, VS_TORCH_TIES_BY_BLOCK) && !torch->waiting.root &&
           !torch->finished.root && (small || !collects);
}

/* No block outgrows `longest_run`, and no larger request is a hit. */
static void describe_settings(const vs_torch *torch, bool small, uint64_t longest_run,
                              uint64_t *words)
{
    const vs_torch_settings *settings = &torch->settings;
    bool may_be_oversize = longest_run >= settings->max_split;
    words[WORD_TRAITS] = torch->traits;
    words[WORD_FLAGS] = (uint64_t)settings->expandable | (uint64_t)torch->plain_rounding << 1 |
                        (uint64_t)(torch->blocking_scopes > 0) << 2;
    words[WORD_MAX_SPLIT] = may_be_oversize ? settings->max_split : 0;
    words[WORD_NON_SPLIT_ROUNDING] = may_be_oversize ? settings->non_split_rounding : 0;
    for (size_t i = WORD_BYPASS; i < settings_length(torch, small); i++)
        words[i] =
            i == WORD_BYPASS ? settings->roundup_bypass : settings->divisions[i - WORD_DIVISIONS];
}

typedef struct description {
    uint64_t *next;
    uint64_t *end;
    size_t live_count;
    uint64_t longest_run; /* of mapped bytes */
} description;

static bool describe_segment(description *to, const vs_segment *segment)
{
    const vs_segment_info *info = &segment->info;
    if (to->next == to->end || info->size >> (64 - TAG_BITS))
        return false;
    uint64_t owner = (uint64_t)info->flags << 32 | info->pool << 16 | info->stream;
    *to->next++ = owner << TAG_BITS | TAG_SEGMENT;
    uint64_t run = 0;
    for (const vs_block *block = vs_segment_first(segment); !vs_block_is_edge(block);
         block = block->above) {
        if (to->next == to->end)
            return false;
        bool is_live = block->state == VS_BLOCK_LIVE;
        uint64_t unused = vs_torch_is_unmapped(block) ? TAG_UNMAPPED : TAG_FREE;
        *to->next++ = block->size << TAG_BITS | (is_live ? block->stamp : unused);
        to->live_count += is_live;
        run = vs_torch_is_unmapped(block) ? 0 : run + block->size;
        to->longest_run = vs_max(to->longest_run, run);
    }
    return true;
}

size_t vs_torch_describe_side(void *state, bool small, const vs_placement *live, size_t live_count,
                              uint64_t *words, size_t room)
{
    vs_torch *torch = state;
    const vs_tree *segments = &torch->segments[small];
    size_t least = settings_length(torch, small) + 2 * (size_t)segments->others;
    if (!can_describe(torch, small) || least > room || live_count > MOST_LIVE)
        return 0;
    /* A recorded layout, or a restore, can put a block on the other side than its size says. */
    for (size_t i = 0; i < live_count; i++) {
        vs_block *block = live[i].handle.pointer;
        if (vs_torch_cache_of(block)->side->small != small)
            return 0;
        block->stamp = i;
    }
    description to = {words + settings_length(torch, small), words + room};
    for (vs_node *node = vs_tree_first(segments); node; node = vs_tree_next(node)) {
        if (!describe_segment(&to, segment_of(node)))
            return 0;
    }
    describe_settings(torch, small, to.longest_run, words);
    return to.live_count == live_count ? (size_t)(to.next - words) : 0;
}

/* Arranging */

static uint64_t inactive_bytes(const vs_block *block)
{
    return vs_block_is_split(block) && !vs_torch_is_expandable(block) ? block->size : 0;
}

static bool is_mapped(const vs_block *block)
{
    return !vs_block_is_edge(block) && !vs_torch_is_unmapped(block);
}

/* Makes the run of mapped blocks from `first` on into one, which is in no set. */
static void merge_run(vs_torch *torch, vs_block *first)
{
    for (vs_block *block = first; is_mapped(block); block = block->above) {
        if (vs_block_is_free(block)) {
            torch->inactive_split -= inactive_bytes(block);
            vs_free_set_remove(&vs_torch_cache_of(block)->free, block);
        }
    }
    while (is_mapped(first->above))
        vs_block_absorb_above(&torch->heap, first);
}

static vs_status cut_run(vs_torch *torch, vs_block *rest, const uint64_t **words,
                         vs_placement *live)
{
    for (vs_block *block = NULL; block != rest;) {
        uint64_t word = *(*words)++;
        uint64_t size = word >> TAG_BITS;
        block = size < rest->size ? vs_block_split(&torch->heap, rest, size) : rest;
        if (!block)
            return vs_torch_no_memory(torch);
        if ((word & TAG_MASK) == TAG_FREE) {
            torch->inactive_split += inactive_bytes(block);
            vs_torch_cache_block(torch, vs_torch_cache_of(block), block);
        } else {
            block->state = VS_BLOCK_LIVE;
            live[word & TAG_MASK] = vs_block_placement(block);
        }
    }
    return VS_OK;
}

vs_status vs_torch_arrange_side(void *state, bool small, const uint64_t *words, vs_placement *live)
{
    vs_torch *torch = state;
    words += settings_length(torch, small);
    for (vs_node *node = vs_tree_first(&torch->segments[small]); node; node = vs_tree_next(node)) {
        words++;
        for (vs_block *block = vs_segment_first(segment_of(node)); !vs_block_is_edge(block);
             block = block->above) {
            if (vs_torch_is_unmapped(block)) {
                words++;
                continue;
            }
            merge_run(torch, block);
            VS_TRY(cut_run(torch, block, &words, live));
        }
    }
    return VS_OK;
}
