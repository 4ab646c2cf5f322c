/* The three ways in which cached memory goes back to the driver. */
#include "torch/torch.h"

static bool is_whole_segment(const vs_block *block)
{
    return !vs_block_is_split(block) && !vs_torch_is_expandable(block);
}

static vs_status release_segment(vs_torch *torch, vs_block *block)
{
    uint64_t address = block->address;
    vs_torch_lose(torch, block, block->size);
    vs_free_set_remove(&vs_torch_cache_of(block)->free, block);
    vs_torch_drop_segment(torch, block);
    return torch->config.device->free(torch->config.device, address);
}

/* Oversize blocks */

vs_status vs_torch_release_oversize(vs_torch *torch, vs_torch_cache *cache, uint64_t size)
{
    uint64_t max_split = torch->settings.max_split;
    if (max_split == VS_TORCH_UNLIMITED)
        return VS_DEVICE_FULL;
    uint64_t needed = vs_max(size, max_split);
    vs_block *fit = vs_free_set_best_fit(&cache->free, needed);
    const vs_block *largest = vs_free_set_last(&cache->free);
    if (largest && largest->size >= max_split && vs_torch_is_expandable(largest) &&
        !vs_torch_has(torch, VS_TORCH_SPARES_EXPANDABLE))
        torch->counters.caveat =
            VS_TORCH_ASSERTS "when memory runs short with both "
                             "expandable_segments and max_split_size_mb" VS_TORCH_GOES_ON;
    if (fit && is_whole_segment(fit))
        return release_segment(torch, fit);

    uint64_t released = 0;
    vs_block *next = fit ? vs_free_set_previous(&cache->free, fit) : vs_free_set_last(&cache->free);
    while (next && next->size >= max_split && released < needed) {
        vs_block *block = next;
        next = vs_free_set_previous(&cache->free, block);
        if (is_whole_segment(block)) {
            released += block->size;
            VS_TRY(release_segment(torch, block));
        }
    }
    return released >= needed ? VS_OK : VS_DEVICE_FULL;
}

/* Garbage collection */

typedef struct collection {
    uint64_t candidates;
    uint64_t total_age;
    double mean_age;
} collection;

static uint64_t age(const vs_block *block)
{
    return vs_torch_cache_of(block)->side->lookups - block->stamp;
}

static vs_status count_candidate(vs_torch *torch, vs_block *block, void *context)
{
    (void)torch;
    collection *collecting = context;
    if (!vs_block_is_split(block)) {
        collecting->candidates++;
        collecting->total_age += age(block);
    }
    return VS_OK;
}

static vs_status collect_if_old(vs_torch *torch, vs_block *block, void *context)
{
    collection *collecting = context;
    if (!is_whole_segment(block) || (double)age(block) < collecting->mean_age)
        return VS_OK;
    collecting->candidates--;
    collecting->total_age -= age(block);
    return release_segment(torch, block);
}

/* A round releases every candidate of at least the mean age, even past the target. */
vs_status vs_torch_collect_garbage(vs_torch *torch)
{
    if (torch->settings.collection_threshold == 0 || torch->cap == VS_TORCH_UNLIMITED)
        return VS_OK;
    uint64_t target = (uint64_t)(torch->settings.collection_threshold * (double)torch->cap);
    if (torch->reserved <= target)
        return VS_OK;

    vs_torch_side *large = vs_torch_side_for(torch, 0, false);
    collection collecting = {0};
    VS_TRY(vs_torch_visit_releasable(torch, large, count_candidate, &collecting));
    uint64_t before_round = UINT64_MAX;
    while (torch->reserved > target && torch->reserved < before_round && collecting.candidates) {
        before_round = torch->reserved;
        collecting.mean_age = (double)collecting.total_age / (double)collecting.candidates;
        VS_TRY(vs_torch_visit_releasable(torch, large, collect_if_old, &collecting));
    }
    return VS_OK;
}

/* The flush */

static vs_status release_if_whole(vs_torch *torch, vs_block *block, void *context)
{
    (void)context;
    return is_whole_segment(block) ? release_segment(torch, block) : VS_OK;
}

static vs_status unmap_if_expandable(vs_torch *torch, vs_block *block, void *context)
{
    (void)context;
    return vs_torch_is_expandable(block) ? vs_torch_unmap(torch, block) : VS_OK;
}

static vs_status flush_side(vs_torch *torch, vs_pool pool, bool small)
{
    vs_torch_side *side = &torch->pools[pool].sides[small];
    if (!side->flushable || torch->pools[pool].open_scopes > 0)
        return VS_OK;
    VS_TRY(vs_torch_visit_releasable(torch, side, release_if_whole, NULL));
    return vs_torch_visit_releasable(torch, side, unmap_if_expandable, NULL);
}

static vs_status flush_private_pool(vs_torch *torch, vs_pool pool)
{
    VS_TRY(flush_side(torch, pool, true));
    VS_TRY(flush_side(torch, pool, false));
    const vs_torch_pool *flushed = &torch->pools[pool];
    bool seems_empty = flushed->sides[false].flushable && flushed->tally == 0;
    if (flushed->tally < 0 || (seems_empty && flushed->reserved > 0))
        torch->counters.caveat = VS_TORCH_CORRUPTS "after it miscounts the expandable segments of "
                                                   "an abandoned private pool" VS_TORCH_GOES_ON;
    return VS_OK;
}

/* A pool that may not be flushed is marked again when that changes. */
static void unmark_if_settled(vs_torch *torch, vs_torch_pool *pool)
{
    const vs_torch_side *sides = pool->sides;
    pool->is_marked = sides->flushable && pool->open_scopes == 0 &&
                      (sides[false].marked_caches.root || sides[true].marked_caches.root);
    if (!pool->is_marked)
        vs_tree_remove(&torch->marked_pools, &pool->node);
}

bool vs_torch_flush_is_blocked(const vs_torch *torch)
{
    return torch->blocking_scopes > 0 && vs_torch_has(torch, VS_TORCH_SCOPE_BLOCKS_FLUSH);
}

vs_status vs_torch_flush(void *state, vs_pool only)
{
    vs_torch *torch = state;
    VS_TRY(vs_torch_announce_change(torch, false));
    VS_TRY(vs_torch_announce_change(torch, true));
    if (only != 0) {
        if (!torch->pools[only].sides[false].flushable)
            return VS_OK;
        VS_TRY(vs_torch_wait(torch, only));
        return flush_private_pool(torch, only);
    }
    if (torch->blocking_scopes > 0 && !vs_torch_has(torch, VS_TORCH_EMPTIES_IN_SCOPE))
        torch->counters.caveat = VS_TORCH_ASSERTS "when it must flush inside a graph capture or "
                                                  "use_mem_pool" VS_TORCH_GOES_ON;
    if (!vs_torch_flush_is_blocked(torch)) {
        if (vs_torch_has(torch, VS_TORCH_FLUSH_WAITS))
            VS_TRY(vs_torch_wait(torch, 0));
        VS_TRY(flush_side(torch, 0, false));
        VS_TRY(flush_side(torch, 0, true));
    }
    for (vs_node *next = vs_tree_first(&torch->marked_pools); next;) {
        vs_pool number = (vs_pool)next->key;
        next = vs_tree_next(next);
        VS_TRY(flush_private_pool(torch, number));
        unmark_if_settled(torch, &torch->pools[number]);
    }
    return VS_OK;
}

uint64_t vs_torch_releasable(const vs_block *block)
{
    uint64_t address;
    if (!vs_torch_cache_of(block)->side->flushable)
        return 0;
    if (vs_torch_is_expandable(block))
        return vs_torch_whole_pages(block, &address);
    return vs_block_is_split(block) ? 0 : block->size;
}
