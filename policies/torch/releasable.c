/* Finds the free blocks that could go back to the driver, without a look at all the others.
 *
 * A scan of a cache lists its releasable blocks. The list is then kept up for as many insertions
 * as the scan passed over other blocks, which pays for the next scan. So a program that often
 * flushes pays for what it releases, and one that never does keeps no list.
 */
#include "torch/torch.h"

static bool is_releasable(const vs_block *block)
{
    uint64_t address;
    return vs_torch_is_expandable(block) ? vs_torch_whole_pages(block, &address) > 0
                                         : !vs_block_is_split(block);
}

void vs_torch_mark_pool(vs_torch *torch, vs_pool number)
{
    vs_torch_pool *pool = &torch->pools[number];
    if (number == 0 || pool->is_marked)
        return;
    pool->is_marked = true;
    pool->node = (vs_node){.key = number};
    vs_tree_insert(&torch->marked_pools, &pool->node);
}

void vs_torch_mark_cache(vs_torch *torch, vs_torch_cache *cache)
{
    vs_torch_mark_pool(torch, cache->side->pool);
    if (cache->is_marked)
        return;
    cache->is_marked = true;
    cache->node = (vs_node){.key = cache->stream};
    vs_tree_insert(&cache->side->marked_caches, &cache->node);
}

static bool list_block(vs_torch_cache *cache, vs_block *block)
{
    return VS_PUSH(&cache->releasable, (vs_torch_listed){block->size, block->tie, block});
}

void vs_torch_note_cached(vs_torch *torch, vs_torch_cache *cache, vs_block *block)
{
    cache->insertions_left--;
    if (is_releasable(block) && !list_block(cache, block))
        cache->insertions_left = 0;
    vs_torch_mark_cache(torch, cache);
}

static bool scan(vs_torch_cache *cache)
{
    size_t others = 0;
    cache->releasable.count = 0;
    for (vs_block *block = vs_free_set_first(&cache->free); block;
         block = vs_free_set_next(&cache->free, block)) {
        if (!is_releasable(block))
            others++;
        else if (!list_block(cache, block))
            return false;
    }
    cache->insertions_left = others + 1;
    return true;
}

static int compare_listed(const void *a, const void *b)
{
    const vs_torch_listed *first = a;
    const vs_torch_listed *second = b;
    int order = vs_compare(first->size, second->size);
    return order ? order : vs_compare(first->tie, second->tie);
}

/* Sorts the list, and drops repeats and the blocks that have left the cache. */
static void tidy(vs_torch_cache *cache)
{
    vs_torch_listed *list = cache->releasable.items;
    size_t kept = 0;
    VS_SORT(&cache->releasable, compare_listed);
    for (size_t i = 0; i < cache->releasable.count; i++) {
        vs_block *block = vs_free_set_find(&cache->free, list[i].size, list[i].tie);
        if (block && is_releasable(block) && (kept == 0 || list[kept - 1].block != block))
            list[kept++] = (vs_torch_listed){block->size, block->tie, block};
    }
    cache->releasable.count = kept;
}

vs_status vs_torch_visit_releasable(vs_torch *torch, vs_torch_side *side, vs_torch_visitor *visit,
                                    void *context)
{
    for (vs_node *next = vs_tree_first(&side->marked_caches); next;) {
        vs_torch_cache *cache = VS_OWNER(next, vs_torch_cache, node);
        next = vs_tree_next(next);
        if (cache->insertions_left > 0)
            tidy(cache);
        else if (!scan(cache))
            return vs_torch_no_memory(torch);
        if (cache->releasable.count == 0) {
            cache->is_marked = false;
            vs_tree_remove(&side->marked_caches, &cache->node);
        }
        for (size_t i = 0; i < cache->releasable.count; i++)
            VS_TRY(visit(torch, cache->releasable.items[i].block, context));
    }
    return VS_OK;
}
