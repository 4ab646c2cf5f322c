#include "blocks/regions.h"

void vs_regions_init(vs_regions *regions, const vs_policy_config *config)
{
    *regions = (vs_regions){.device = config->device, .error = config->error};
    vs_heap_init(&regions->heap);
}

void vs_regions_clear(vs_regions *regions)
{
    vs_heap_clear(&regions->heap);
}

vs_status vs_regions_grow(vs_regions *regions, vs_free_set *set, uint64_t size, vs_block **block)
{
    vs_segment_info info = {.size = size};
    VS_TRY(regions->device->allocate(regions->device, size, &info.address));
    *block = vs_heap_add_segment(&regions->heap, &info, NULL);
    if (!*block)
        return vs_fail_no_memory(regions->error);
    regions->held += size;
    vs_regions_enlist(regions, set, *block);
    return VS_OK;
}

static bool is_idle(const vs_segment *segment)
{
    return vs_block_is_free(vs_segment_first(segment)) &&
           !vs_block_is_split(vs_segment_first(segment));
}

/* Regions grow geometrically, so there are few to search. */
static vs_block *lowest_idle(const vs_regions *regions, const vs_free_set *set)
{
    vs_block *lowest = NULL;
    for (const vs_segment *segment = regions->heap.oldest; segment; segment = segment->newer) {
        vs_block *block = vs_segment_first(segment);
        if (is_idle(segment) && vs_regions_is_in(set, block) &&
            (!lowest || block->address < lowest->address))
            lowest = block;
    }
    return lowest;
}

vs_status vs_regions_shrink(vs_regions *regions, vs_free_set *set, uint64_t keep)
{
    while (regions->held > keep) {
        vs_block *block = lowest_idle(regions, set);
        if (!block)
            break;
        VS_TRY(regions->device->free(regions->device, block->address));
        regions->held -= block->size;
        vs_regions_delist(regions, set, block);
        vs_heap_drop_segment(&regions->heap, block);
    }
    return VS_OK;
}

uint64_t vs_regions_idle(const vs_regions *regions)
{
    uint64_t bytes = 0;
    for (const vs_segment *segment = regions->heap.oldest; segment; segment = segment->newer) {
        if (is_idle(segment))
            bytes += vs_segment_first(segment)->size;
    }
    return bytes;
}

void vs_regions_merge_sets(vs_regions *regions, vs_free_set *to, vs_free_set *from)
{
    for (vs_block *block = vs_free_set_first(from); block; block = vs_free_set_first(from)) {
        vs_regions_delist(regions, from, block);
        vs_regions_give(regions, to, block);
    }
}
