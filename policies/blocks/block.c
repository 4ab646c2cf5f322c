#include "blocks/block.h"

void vs_heap_init(vs_heap *heap)
{
    *heap = (vs_heap){.blocks.record_size = sizeof(vs_block),
                      .segments.record_size = sizeof(vs_segment)};
}

void vs_heap_clear(vs_heap *heap)
{
    vs_slab_clear(&heap->blocks);
    vs_slab_clear(&heap->segments);
    vs_heap_init(heap);
}

vs_block *vs_heap_add_segment(vs_heap *heap, const vs_segment_info *info, void *owner)
{
    vs_segment *segment = vs_slab_take(&heap->segments);
    vs_block *block = vs_slab_take(&heap->blocks);
    if (!segment || !block)
        return NULL;
    *block = (vs_block){.state = VS_BLOCK_FREE,
                        .size = info->size,
                        .address = info->address,
                        .below = &segment->edge,
                        .above = &segment->edge,
                        .segment = segment};
    *segment = (vs_segment){.edge = {.state = VS_BLOCK_EDGE, .below = block, .above = block},
                            .owner = owner,
                            .info = *info,
                            .rank = heap->next_rank,
                            .older = heap->newest};
    heap->next_rank += info->size;

    if (heap->newest)
        heap->newest->newer = segment;
    else
        heap->oldest = segment;
    heap->newest = segment;
    return block;
}

void vs_heap_drop_segment(vs_heap *heap, vs_block *block)
{
    vs_segment *segment = block->segment;
    if (segment->older)
        segment->older->newer = segment->newer;
    else
        heap->oldest = segment->newer;
    if (segment->newer)
        segment->newer->older = segment->older;
    else
        heap->newest = segment->older;
    vs_slab_give(&heap->segments, segment);
    vs_slab_give(&heap->blocks, block);
}

static bool is_mapped(const vs_block *block)
{
    return block->state <= VS_BLOCK_PENDING;
}

/* Reports the run of mapped blocks that starts at `first`, and returns the block after it. */
static const vs_block *walk_run(const vs_block *first, vs_releasable *releasable,
                                const vs_walker *walker)
{
    vs_segment_info run = first->segment->info;
    run.address = first->address;
    run.size = 0;
    for (const vs_block *block = first; is_mapped(block); block = block->above)
        run.size += block->size;
    walker->segment(walker->context, &run);

    const vs_block *block = first;
    for (; is_mapped(block); block = block->above) {
        vs_block_info info = {block->address, block->size, 0, (vs_block_state)block->state};
        if (releasable && block->state == VS_BLOCK_FREE)
            info.releasable = releasable(block);
        walker->block(walker->context, &info);
    }
    return block;
}

void vs_heap_walk(const vs_heap *heap, vs_releasable *releasable, const vs_walker *walker)
{
    for (const vs_segment *segment = heap->oldest; segment; segment = segment->newer) {
        const vs_block *block = vs_segment_first(segment);
        while (!vs_block_is_edge(block))
            block = is_mapped(block) ? walk_run(block, releasable, walker) : block->above;
    }
}
