/* Charges the blocks in use, and the holes next to them, to lines of the program. */
#include "analyze/explain/state.h"
#include "program/sites.h"

typedef struct tally {
    vs_holder holder; /* still without its site */
    uint64_t largest; /* block, whose stack stands for all */
    uint32_t stack;
    size_t first_seen; /* its index before sorting, which the map's blocks hold until then */
} tally;

typedef struct holder_totals {
    vs_explain_state *state;
    VS_ARRAY(tally) tallies;
    vs_map by_key;
} holder_totals;

static bool count_block(holder_totals *counting, uint32_t allocation, vs_map_block *block)
{
    uint32_t stack = counting->state->gpu->allocations.items[allocation].stack;
    vs_purpose purpose = vs_purpose_of(&counting->state->program, allocation);
    uint64_t key = (uint64_t)purpose << 32 | vs_site_key(&counting->state->program, stack);
    uint32_t index = vs_map_get(&counting->by_key, key);
    if (index >= counting->tallies.count) {
        index = (uint32_t)counting->tallies.count;
        if (!VS_PUSH(&counting->tallies, (tally){.holder.purpose = purpose, .first_seen = index}) ||
            !vs_map_put(&counting->by_key, key, index))
            return false;
    }
    tally *own = &counting->tallies.items[index];
    own->holder.bytes += block->state == VS_BLOCK_LIVE ? block->requested : 0;
    own->holder.blocks++;
    if (block->size > own->largest) {
        own->largest = block->size;
        own->stack = stack;
    }
    block->holder = index;
    return true;
}

/* A hole cannot merge or be returned while either of its neighbours is in use. */
static void charge_holes(holder_totals *counting, const vs_map_segment *segment)
{
    const vs_map_block *blocks = counting->state->explanation->blocks + segment->first_block;
    const vs_layout_block *sources = counting->state->layout.blocks.items + segment->first_block;
    for (size_t i = 0; i < segment->block_count && segment->pinned; i++) {
        if (blocks[i].state != VS_BLOCK_FREE)
            continue;
        size_t below = i > 0 ? blocks[i - 1].holder : VS_NO_HOLDER;
        size_t above = i + 1 < segment->block_count ? blocks[i + 1].holder : VS_NO_HOLDER;
        below = below == VS_NO_HOLDER ? above : below;
        above = above == VS_NO_HOLDER ? below : above;
        if (below >= counting->tallies.count)
            continue;
        uint64_t hole = vs_subtract_saturating(blocks[i].size, sources[i].info.releasable);
        counting->tallies.items[below].holder.pinned += hole - hole / 2;
        counting->tallies.items[above].holder.pinned += hole / 2;
    }
}

static int compare_tallies(const void *a, const void *b)
{
    const tally *first = a;
    const tally *second = b;
    int order = vs_compare(second->holder.bytes, first->holder.bytes);
    return order ? order : vs_compare(first->first_seen, second->first_seen);
}

static void renumber_map(vs_explanation *explanation, const size_t *ranks)
{
    for (size_t i = 0; i < explanation->segment_count; i++) {
        vs_map_segment *segment = &explanation->segments[i];
        vs_map_block *blocks = explanation->blocks + segment->first_block;
        uint64_t largest = 0;
        for (vs_map_block *block = blocks; block < blocks + segment->block_count; block++) {
            if (block->holder == VS_NO_HOLDER)
                continue;
            block->holder = ranks[block->holder];
            segment->holder = block->size > largest ? block->holder : segment->holder;
            largest = vs_max(largest, block->size);
        }
    }
}

static bool publish(holder_totals *counting)
{
    const vs_explain_state *state = counting->state;
    vs_explanation *explanation = state->explanation;
    size_t *ranks = vs_zeroed(counting->tallies.count, sizeof *ranks);
    explanation->holders = vs_zeroed(counting->tallies.count, sizeof *explanation->holders);
    bool ok = ranks && explanation->holders;
    VS_SORT(&counting->tallies, compare_tallies);
    for (size_t i = 0; ok && i < counting->tallies.count; i++) {
        const tally *own = &counting->tallies.items[i];
        ranks[own->first_seen] = i;
        explanation->holders[explanation->holder_count++] = own->holder;
        ok = vs_site_of_stack(&state->trace->stacks, own->stack, state->options->with_stacks,
                              &explanation->holders[i].site);
    }
    if (ok)
        renumber_map(explanation, ranks);
    free(ranks);
    return ok;
}

static bool count_blocks(holder_totals *counting)
{
    vs_explanation *explanation = counting->state->explanation;
    for (size_t i = 0; i < explanation->block_count; i++) {
        uint32_t allocation = counting->state->layout.blocks.items[i].allocation;
        if (allocation != VS_NONE && !count_block(counting, allocation, &explanation->blocks[i]))
            return false;
    }
    for (size_t i = 0; i < explanation->segment_count; i++)
        charge_holes(counting, &explanation->segments[i]);
    return publish(counting);
}

vs_status vs_find_holders(vs_explain_state *state)
{
    holder_totals counting = {.state = state};
    bool ok = count_blocks(&counting);
    free(counting.tallies.items);
    vs_map_clear(&counting.by_key);
    return ok ? VS_OK : vs_fail_no_memory(state->error);
}
