/* The blocks that were live before the first entry: those that are freed without having been
 * allocated, and those in the final state that no entry made. */
#include "base/arith.h"
#include "import/snapshot/recording.h"

/* In the map of addresses in use, a block that the trace itself allocated. */
#define ALLOCATED_IN_TRACE (VS_NONE - 1)

static bool note_free(const vs_recording *recording, size_t index, vs_map *in_use,
                      vs_block_list *early)
{
    const vs_entry *entry = &recording->entries[index];
    bool completes = entry->action == VS_ACTION_FREE_COMPLETED;
    bool ends = completes || !vs_recording_saw(recording, VS_ACTION_FREE_COMPLETED);
    uint32_t block =
        ends ? vs_map_take(in_use, entry->address) : vs_map_get(in_use, entry->address);
    if (block == VS_NONE && entry->size > 0) {
        block = (uint32_t)early->count;
        vs_held_block found = {
            .address = entry->address,
            .requested = entry->size,
            .freed_at = VS_NONE,
            .stream = entry->stream,
            .pool = entry->pool,
            .pending =
                completes && (index == 0 || vs_recording_saw(recording, VS_ACTION_FREE_REQUESTED)),
        };
        if (!VS_PUSH(early, found) || (!ends && !vs_map_put(in_use, entry->address, block)))
            return false;
    }
    if (ends && block < early->count)
        early->items[block].freed_at = (uint32_t)index;
    return true;
}

static bool find_early_blocks(const vs_recording *recording, vs_map *in_use, vs_block_list *early)
{
    for (size_t i = 0; i < recording->entry_count; i++) {
        const vs_entry *entry = &recording->entries[i];
        bool frees =
            entry->action == VS_ACTION_FREE_REQUESTED || entry->action == VS_ACTION_FREE_COMPLETED;
        if (entry->action == VS_ACTION_ALLOC &&
            !vs_map_put(in_use, entry->address, ALLOCATED_IN_TRACE))
            return false;
        if (frees && !note_free(recording, i, in_use, early))
            return false;
    }
    VS_EACH (survivor, &recording->final_blocks) {
        uint32_t block = vs_map_get(in_use, survivor->address);
        if (block == VS_NONE && !VS_PUSH(early, *survivor))
            return false;
        if (block < early->count) {
            early->items[block].size = survivor->size;
            early->items[block].stack = survivor->stack;
        }
    }
    return true;
}

/* The index of the last block that starts below `address`, or SIZE_MAX. */
static size_t block_below(const vs_block_list *blocks, uint64_t address)
{
    size_t low = 0;
    size_t high = blocks->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (blocks->items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low - 1;
}

/* How far each block can reach: to the next early block, to the end of its segment, or to anything
 * allocated above it while it lived. */
static void find_ceilings(const vs_recording *recording, const vs_segment_list *segments,
                          const vs_block_list *early, uint64_t *ceilings)
{
    size_t last_free = 0;
    for (size_t i = 0; i < early->count; i++) {
        const vs_held_block *block = &early->items[i];
        const vs_segment_info *segment = vs_segment_at(segments, block->address);
        ceilings[i] = segment ? segment->address + segment->size : block->address;
        if (i + 1 < early->count)
            ceilings[i] = vs_min(ceilings[i], block[1].address);
        if (block->size == 0)
            last_free = vs_max(last_free, vs_min(block->freed_at, recording->entry_count));
    }
    for (size_t i = 0; i < last_free; i++) {
        const vs_entry *entry = &recording->entries[i];
        size_t below =
            entry->action == VS_ACTION_ALLOC ? block_below(early, entry->address) : SIZE_MAX;
        if (below < early->count && i < early->items[below].freed_at)
            ceilings[below] = vs_min(ceilings[below], entry->address);
    }
}

/* A free entry gives only the size requested. The large pool never leaves a rest of 1 MiB or less,
 * nor splits for an oversize request, so such a rest belongs to the block. */
static uint64_t infer_size(const vs_recorded_settings *settings, const vs_segment_info *segment,
                           const vs_held_block *block, uint64_t ceiling)
{
    uint64_t rounded = vs_recorded_rounding(settings, block->requested);
    uint64_t room = ceiling - block->address;
    if (!segment || room <= rounded)
        return room >= block->requested ? room : 0;
    if (segment->flags & (VS_SEGMENT_SMALL | VS_SEGMENT_EXPANDABLE))
        return rounded;
    return room - rounded <= VS_LARGEST_SMALL || rounded >= settings->max_split ? room : rounded;
}

static vs_status add_blocks(vs_recording *recording, const vs_segment_list *segments,
                            const vs_block_list *early, uint64_t *ceilings)
{
    find_ceilings(recording, segments, early, ceilings);
    for (size_t i = 0; i < early->count; i++) {
        const vs_held_block *block = &early->items[i];
        vs_initial_block initial = {block->size, block->pending};
        if (block->size == 0)
            initial.block_size = infer_size(
                recording->settings, vs_segment_at(segments, block->address), block, ceilings[i]);
        vs_allocation allocation = {block->requested, block->address, block->stack, block->stream,
                                    block->pool};
        VS_TRY(vs_translate_allocation(recording, &allocation));
        VS_TRY(vs_gpu_add_initial(recording->gpu, allocation, initial, recording->error));
    }
    return VS_OK;
}

vs_status vs_add_early_blocks(vs_recording *recording, const vs_segment_list *segments)
{
    vs_map in_use = {0};
    vs_block_list early = {0};
    bool found = find_early_blocks(recording, &in_use, &early);
    vs_sort_blocks(&early);
    uint64_t *ceilings = found ? vs_zeroed(early.count, sizeof *ceilings) : NULL;
    vs_status status = ceilings ? add_blocks(recording, segments, &early, ceilings)
                                : vs_fail_no_memory(recording->error);
    free(ceilings);
    free(early.items);
    vs_map_clear(&in_use);
    return status;
}
