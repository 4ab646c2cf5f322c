/* Charges the blocks in use, and the holes next to them, to lines of the program. */
#include "analyze/explain/state.h"
#include "program/call_tree.h"
#include "program/sites.h"

typedef struct tally {
    vs_holder holder;    /* still without its site */
    uint64_t largest;    /* block, */
    uint32_t allocation; /* which gives the site */
    size_t first_seen;   /* its index before sorting, which the map's blocks hold until then */
} tally;

typedef struct holder_totals {
    vs_explain_state *state;
    vs_tree_builder calls;
    VS_ARRAY(tally) tallies;
    vs_interner keys; /* whose ids are the indices of the tallies */
    vs_map by_stack;  /* from a purpose and a node to a tally */
    vs_map stacks;    /* from a tally and a node to an index into its stacks */
    vs_map below;     /* from a tally and a frame, likewise */
} holder_totals;

/* Whether the block is older than the recording, and nothing says who made it. */
static bool is_inherited(vs_program *program, uint32_t allocation)
{
    return program->lifetimes[allocation].born == VS_NONE &&
           vs_site_key(program, program->gpu->allocations.items[allocation].stack) == 0;
}

/* A line of a library has a tally for each of the user's lines that lead to it. */
static uint32_t find_tally(holder_totals *counting, uint32_t allocation, uint32_t node)
{
    vs_program *program = &counting->state->program;
    vs_purpose purpose = vs_purpose_of(program, allocation);
    bool inherited = is_inherited(program, allocation);
    uint64_t stack_key = (uint64_t)(2 * purpose + inherited) << 32 | node;
    uint32_t index = vs_map_get(&counting->by_stack, stack_key);
    if (index != VS_NONE)
        return index;

    const vs_call_tree *tree = counting->calls.tree;
    while (node != VS_NO_CALLER && vs_frame_of_node(tree, node)->owner != VS_OWNER_USER)
        node = tree->nodes.items[node].caller;
    const uint32_t key[] = {purpose, inherited,
                            vs_site_key(program, program->gpu->allocations.items[allocation].stack),
                            node == VS_NO_CALLER ? VS_NONE : tree->nodes.items[node].frame};
    index = vs_intern(&counting->keys, key, sizeof key);
    if (index == counting->tallies.count &&
        !VS_PUSH(&counting->tallies, (tally){.holder.purpose = purpose, .first_seen = index}))
        return VS_NONE;
    return index != VS_NONE && vs_map_put(&counting->by_stack, stack_key, index) ? index : VS_NONE;
}

static bool add_part(vs_held_parts *parts, vs_map *indices, uint64_t key, vs_held_part added)
{
    uint32_t index = vs_map_get(indices, key);
    if (index >= parts->count)
        return vs_map_put(indices, key, (uint32_t)parts->count) && VS_PUSH(parts, added);
    parts->items[index].bytes += added.bytes;
    parts->items[index].blocks += added.blocks;
    return true;
}

static bool count_block(holder_totals *counting, uint32_t allocation, vs_map_block *block)
{
    uint32_t node = vs_tree_add_stack(&counting->calls, allocation);
    uint32_t index = node == VS_NONE ? VS_NONE : find_tally(counting, allocation, node);
    if (index >= counting->tallies.count)
        return false;
    tally *own = &counting->tallies.items[index];
    vs_held_part part = {node, block->state == VS_BLOCK_LIVE ? block->requested : 0, 1};
    own->holder.bytes += part.bytes;
    own->holder.blocks++;
    if (block->size > own->largest) {
        own->largest = block->size;
        own->allocation = allocation;
    }
    block->holder = index;
    return add_part(&own->holder.stacks, &counting->stacks, (uint64_t)index << 32 | node, part);
}

static int compare_parts(const void *a, const void *b)
{
    const vs_held_part *first = a;
    const vs_held_part *second = b;
    int order = vs_compare(second->bytes, first->bytes);
    return order ? order : vs_compare(first->node, second->node);
}

static bool find_below(holder_totals *counting, tally *own)
{
    const vs_call_tree *tree = counting->calls.tree;
    VS_EACH (stack, &own->holder.stacks) {
        vs_held_part part = *stack;
        while (part.node != VS_NO_CALLER && vs_frame_of_node(tree, part.node)->is_glue)
            part.node = tree->nodes.items[part.node].caller;
        part.node = part.node == VS_NO_CALLER ? stack->node : part.node;
        uint64_t key = (uint64_t)own->first_seen << 32 | tree->nodes.items[part.node].frame;
        if (!add_part(&own->holder.below, &counting->below, key, part))
            return false;
    }
    VS_SORT(&own->holder.stacks, compare_parts);
    VS_SORT(&own->holder.below, compare_parts);
    return true;
}

static bool find_site(vs_explain_state *state, tally *own)
{
    const vs_stacks *stacks = &state->trace->stacks;
    if (is_inherited(&state->program, own->allocation))
        return vs_site_named(vs_stackless_name(stacks, true), &own->holder.site);
    return vs_site_of_stack(stacks, state->gpu->allocations.items[own->allocation].stack,
                            state->options->with_stacks, &own->holder.site);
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
    vs_explanation *explanation = counting->state->explanation;
    size_t *ranks = vs_zeroed(counting->tallies.count, sizeof *ranks);
    explanation->holders = vs_zeroed(counting->tallies.count, sizeof *explanation->holders);
    bool ok = ranks && explanation->holders;
    VS_SORT(&counting->tallies, compare_tallies);
    for (size_t i = 0; ok && i < counting->tallies.count; i++) {
        tally *own = &counting->tallies.items[i];
        ranks[own->first_seen] = i;
        ok = find_below(counting, own) && find_site(counting->state, own);
        explanation->holders[explanation->holder_count++] = own->holder;
        own->holder = (vs_holder){0};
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

static void clear_holder(vs_holder *holder)
{
    vs_site_clear(&holder->site);
    free(holder->stacks.items);
    free(holder->below.items);
}

vs_status vs_find_holders(vs_explain_state *state)
{
    holder_totals counting = {state, {&state->program, &state->explanation->calls}};
    bool ok = count_blocks(&counting);
    VS_EACH (own, &counting.tallies)
        clear_holder(&own->holder);
    free(counting.tallies.items);
    vs_tree_builder_clear(&counting.calls);
    vs_interner_clear(&counting.keys);
    vs_map_clear(&counting.by_stack);
    vs_map_clear(&counting.stacks);
    vs_map_clear(&counting.below);
    return ok ? VS_OK : vs_fail_no_memory(state->error);
}

void vs_free_holders(vs_explanation *explanation)
{
    for (size_t i = 0; i < explanation->holder_count; i++)
        clear_holder(&explanation->holders[i]);
    free(explanation->holders);
    vs_call_tree_clear(&explanation->calls);
}
