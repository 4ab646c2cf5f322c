/* Putting a block back at its old address, as setCheckpointPoolState does: with no lookup, rounding
 * or growth, and split off exactly, whatever max_split_size_mb says. */
#include "torch/torch.h"

static vs_block *find_free_range(const vs_torch *torch, const vs_torch_side *side,
                                 const vs_request *request, uint64_t address)
{
    vs_torch_cache *cache = vs_torch_find_cache(torch, side, request->stream);
    vs_block *block = cache ? vs_free_set_best_fit(&cache->free, request->size) : NULL;
    while (block &&
           (address < block->address || address - block->address > block->size - request->size))
        block = vs_free_set_next(&cache->free, block);
    return block;
}

vs_status vs_torch_restore(void *state, const vs_request *request, uint64_t address,
                           vs_placement *placement)
{
    vs_torch *torch = state;
    vs_block *rest = NULL;
    for (int small = 0; !rest && small < 2; small++)
        rest = find_free_range(torch, vs_torch_side_for(torch, request->pool, small), request,
                               address);
    if (!rest)
        return VS_DEVICE_FULL;
    vs_free_set_remove(&vs_torch_cache_of(rest)->free, rest);
    if (vs_block_is_split(rest) && !vs_torch_is_expandable(rest))
        torch->inactive_split -= rest->size;
    *placement = (vs_placement){address, request->size};
    return vs_torch_carve(torch, rest, placement, 1);
}
