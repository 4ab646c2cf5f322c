/* Taking over the segments of a recording that began mid-run. Ages and serials are not recorded, so
 * they follow the order of addresses. */
#include <inttypes.h>

#include "torch/torch.h"

static vs_status reject(const vs_torch *torch, const vs_segment_info *segment)
{
    return vs_fail(torch->config.error, VS_BAD_INPUT,
                   "the recorded expandable segment at 0x%" PRIx64 " fits no reservation",
                   segment->address);
}

/* Books a mapped run, inside a reservation that is known already or is made now. */
static vs_status adopt_run(vs_torch *torch, vs_torch_cache *cache, const vs_segment_info *run,
                           vs_block **block)
{
    vs_block *unmapped = vs_block_of(vs_tree_at_most(&cache->unmapped, run->address));
    if (!unmapped || unmapped->segment->info.address != run->reservation)
        VS_TRY(vs_torch_reserve(torch, cache, &unmapped));

    uint64_t page_size = cache->side->page_size;
    if (unmapped->segment->info.address != run->reservation || run->address < unmapped->address ||
        run->address + run->size > unmapped->address + unmapped->size ||
        (run->address - run->reservation) % page_size != 0 || run->size % page_size != 0)
        return reject(torch, run);
    if (run->address > unmapped->address && !vs_torch_cut_unmapped(torch, unmapped, run->address))
        return vs_torch_no_memory(torch);
    *block = vs_torch_book_mapped(torch, unmapped, run->size);
    if (!*block)
        return vs_torch_no_memory(torch);
    vs_free_set_remove(&cache->free, *block);
    return VS_OK;
}

/* Takes the first `size` bytes of `*rest`, which becomes NULL if that is all of it. */
static vs_block *take_front(vs_torch *torch, vs_block **rest, uint64_t size)
{
    vs_block *block = *rest;
    if (size == block->size) {
        *rest = NULL;
        return block;
    }
    block = vs_block_split(&torch->heap, block, size);
    if (block)
        block->serial = torch->next_serial++;
    return block;
}

static void cache_gap(vs_torch *torch, vs_block *gap)
{
    if (vs_block_is_split(gap) && !vs_torch_is_expandable(gap))
        torch->inactive_split += gap->size;
    torch->counters.peak_inactive_split =
        vs_max(torch->counters.peak_inactive_split, torch->inactive_split);
    vs_torch_cache_block(torch, vs_torch_cache_of(gap), gap);
}

vs_status vs_torch_carve(vs_torch *torch, vs_block *rest, vs_placement *blocks, size_t count)
{
    for (size_t i = 0; rest && i < count; i++) {
        vs_placement *used = &blocks[i];
        if (used->address > rest->address) {
            vs_block *gap = take_front(torch, &rest, used->address - rest->address);
            if (!gap || !rest)
                return vs_torch_no_memory(torch);
            cache_gap(torch, gap);
        }
        vs_block *block = take_front(torch, &rest, used->size);
        if (!block)
            return vs_torch_no_memory(torch);
        block->state = VS_BLOCK_LIVE;
        used->handle.pointer = block;
    }
    if (rest)
        cache_gap(torch, rest);
    return VS_OK;
}

vs_status vs_torch_adopt(void *state, const vs_segment_info *segment, vs_placement *blocks,
                         size_t count)
{
    vs_torch *torch = state;
    vs_torch_side *side =
        vs_torch_side_for(torch, segment->pool, segment->flags & VS_SEGMENT_SMALL);
    vs_torch_cache *cache = vs_torch_make_cache(torch, side, segment->stream);
    vs_block *whole = NULL;
    if (cache && segment->flags & VS_SEGMENT_EXPANDABLE)
        VS_TRY(adopt_run(torch, cache, segment, &whole));
    else if (cache)
        whole = vs_torch_add_segment(torch, cache, segment->address, segment->size, false);
    if (!whole)
        return vs_torch_no_memory(torch);
    vs_torch_pool_of(torch, whole)->tally++;
    return vs_torch_carve(torch, whole, blocks, count);
}
