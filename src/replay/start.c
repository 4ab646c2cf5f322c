/* The state that a trace starts from: the recorded layout, or only its live blocks. */
#include "base/arith.h"
#include "replay/engine.h"

/* Until the policy sets its handle, a placement's handle holds the number of its allocation. */
typedef VS_ARRAY(vs_placement) placement_list;

static int compare_placements(const void *a, const void *b)
{
    const vs_placement *first = a;
    const vs_placement *second = b;
    int order = vs_compare(first->address, second->address);
    return order ? order : vs_compare(first->handle.number, second->handle.number);
}

static bool list_placed_blocks(const vs_gpu *gpu, placement_list *blocks)
{
    for (size_t i = 0; i < gpu->initial_blocks.count; i++) {
        const vs_allocation *allocation = &gpu->allocations.items[i];
        vs_placement block = {
            allocation->address, gpu->initial_blocks.items[i].block_size, {.number = i}};
        if (block.address != 0 && block.size >= allocation->size && !VS_PUSH(blocks, block))
            return false;
    }
    VS_SORT(blocks, compare_placements);
    return true;
}

/* Moves on to the blocks of the next segment, and gathers those that lie properly inside it. */
static bool gather(const placement_list *blocks, size_t *next, const vs_segment_info *segment,
                   placement_list *inside)
{
    uint64_t free_from = segment->address;
    uint64_t end = segment->address + segment->size;
    inside->count = 0;
    for (; *next < blocks->count && blocks->items[*next].address < end; ++*next) {
        vs_placement block = blocks->items[*next];
        if (block.address < free_from || block.size > end - block.address)
            continue;
        if (!VS_PUSH(inside, block))
            return false;
        free_from = block.address + block.size;
    }
    return true;
}

static vs_status adopt_segment(vs_engine *engine, const vs_segment_info *segment,
                               const placement_list *inside, placement_list *adopted)
{
    adopted->count = 0;
    VS_EACH (block, inside) {
        if (!VS_PUSH(adopted, *block))
            return vs_fail_no_memory(engine->error);
    }
    VS_TRY(vs_driver_adopt(&engine->driver, segment));
    vs_engine_note_reserved(engine);
    VS_TRY(engine->policy->adopt(engine->state, segment, adopted->items, adopted->count));
    for (size_t i = 0; i < adopted->count; i++) {
        uint32_t allocation = (uint32_t)inside->items[i].handle.number;
        VS_TRY(vs_engine_install(engine, allocation, allocation, adopted->items[i]));
    }
    return VS_OK;
}

static vs_status adopt_layout(vs_engine *engine, uint64_t *failed_size)
{
    const vs_gpu *gpu = engine->pass->gpu;
    placement_list blocks = {0};
    placement_list inside = {0};
    placement_list adopted = {0};
    size_t next = 0;
    vs_status status = list_placed_blocks(gpu, &blocks) ? VS_OK : vs_fail_no_memory(engine->error);
    for (size_t i = 0; status == VS_OK && i < gpu->initial_segments.count; i++) {
        const vs_segment_info *segment = &gpu->initial_segments.items[i];
        *failed_size = segment->size;
        status = gather(&blocks, &next, segment, &inside)
                     ? adopt_segment(engine, segment, &inside, &adopted)
                     : vs_fail_no_memory(engine->error);
    }
    free(blocks.items);
    free(inside.items);
    free(adopted.items);
    return status;
}

vs_status vs_engine_start(vs_engine *engine, uint64_t *failed_size)
{
    const vs_gpu *gpu = engine->pass->gpu;
    if (engine->pass->adopt && engine->policy->adopt)
        VS_TRY(adopt_layout(engine, failed_size));
    for (uint32_t i = 0; i < gpu->initial_blocks.count; i++) {
        *failed_size = gpu->allocations.items[i].size;
        if (engine->slots[i].state == VS_SLOT_EMPTY)
            VS_TRY(vs_engine_place(engine, i, i));
    }
    for (uint32_t i = 0; i < gpu->initial_blocks.count; i++) {
        if (gpu->initial_blocks.items[i].pending)
            VS_TRY(vs_engine_request_free(engine, i, gpu->allocations.items[i].stream));
    }
    return VS_OK;
}
