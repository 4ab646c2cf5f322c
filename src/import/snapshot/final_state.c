/* Reading `segments`, in the layouts of every release from 1.4 on. */
#include <inttypes.h>

#include "base/arith.h"
#include "base/text.h"
#include "import/snapshot/recording.h"

static int compare_segments(const void *a, const void *b)
{
    const vs_segment_info *first = a;
    const vs_segment_info *second = b;
    int order = vs_compare(first->address, second->address);
    return order ? order : vs_compare(first->size, second->size);
}

static int compare_blocks(const void *a, const void *b)
{
    const vs_held_block *first = a;
    const vs_held_block *second = b;
    int order = vs_compare(first->address, second->address);
    return order ? order : vs_compare(first->freed_at, second->freed_at);
}

void vs_sort_segments(vs_segment_info *segments, size_t count)
{
    vs_sort(segments, count, sizeof *segments, compare_segments);
}

void vs_sort_blocks(vs_block_list *blocks)
{
    VS_SORT(blocks, compare_blocks);
}

static int locate_address(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const vs_segment_info *segment = element;
    return address < segment->address ? -1 : address - segment->address >= segment->size;
}

const vs_segment_info *vs_segment_at(const vs_segment_list *segments, uint64_t address)
{
    if (segments->count == 0)
        return NULL;
    return bsearch(&address, segments->items, segments->count, sizeof *segments->items,
                   locate_address);
}

static uint64_t number_or(const vs_snapshot *snapshot, vs_value dict, const char *key,
                          uint64_t fallback)
{
    (void)vs_value_number(vs_snapshot_get(snapshot, dict, key), &fallback);
    return fallback;
}

/* Before 2.1 the request and the stack are in `history`, newest first, if anywhere. */
static vs_status read_origin(vs_recording *recording, vs_value dict, vs_held_block *block)
{
    vs_snapshot *snapshot = recording->snapshot;
    vs_value latest = vs_snapshot_item(snapshot, vs_snapshot_get(snapshot, dict, "history"), 0);
    vs_value frames =
        vs_snapshot_get(snapshot, latest.tag == VS_VALUE_DICT ? latest : dict, "frames");
    block->stack =
        vs_snapshot_stack(snapshot, frames, vs_snapshot_get(snapshot, dict, "forward_frames"));
    block->requested =
        number_or(snapshot, dict, "requested_size", number_or(snapshot, latest, "real_size", 0));
    if (block->requested == 0 || block->requested > block->size) {
        block->requested = block->size;
        recording->trace->flags |= VS_TRACE_BLOCK_SIZES;
    }
    return block->stack != VS_NONE ? VS_OK : vs_fail_no_memory(recording->error);
}

static vs_status read_blocks(vs_recording *recording, vs_value list, const vs_segment_info *segment)
{
    const vs_snapshot *snapshot = recording->snapshot;
    uint64_t offset = 0;
    for (size_t i = 0; i < vs_snapshot_length(snapshot, list); i++) {
        vs_value dict = vs_snapshot_item(snapshot, list, i);
        vs_held_block block = {.address =
                                   number_or(snapshot, dict, "address", segment->address + offset),
                               .size = number_or(snapshot, dict, "size", 0),
                               .freed_at = VS_NONE,
                               .stream = (uint16_t)segment->stream,
                               .pool = (uint16_t)segment->pool};
        offset = block.address - segment->address;
        if (block.size == 0 || offset > segment->size || block.size > segment->size - offset)
            return vs_fail(recording->error, VS_BAD_INPUT,
                           "block %zu of the segment at 0x%" PRIx64 " does not lie inside it", i,
                           segment->address);
        offset += block.size;

        const char *state =
            vs_snapshot_text(snapshot, vs_snapshot_get(snapshot, dict, "state"), "");
        if (!vs_starts_with(state, "active"))
            continue;
        block.pending = !vs_equal(state, "active_allocated");
        VS_TRY(read_origin(recording, dict, &block));
        /* Only a pickle that shares one list among its segments can have more. */
        if (recording->final_blocks.count >= snapshot->containers.count)
            return vs_fail(recording->error, VS_BAD_INPUT, "its segments repeat their blocks");
        if (!VS_PUSH(&recording->final_blocks, block))
            return vs_fail_no_memory(recording->error);
    }
    return VS_OK;
}

static vs_status read_segment(vs_recording *recording, vs_value dict, size_t index)
{
    vs_snapshot *snapshot = recording->snapshot;
    vs_segment_info segment = {.address = number_or(snapshot, dict, "address", 0),
                               .size = number_or(snapshot, dict, "total_size", 0)};
    if (segment.address == 0 || segment.size == 0 || segment.size >= VS_SIZE_LIMIT)
        return vs_fail(recording->error, VS_BAD_INPUT,
                       "segment %zu has no valid `address` and `total_size`", index);
    uint16_t stream = 0;
    uint16_t pool = 0;
    VS_TRY(vs_gpu_stream(&snapshot->names, number_or(snapshot, dict, "stream", 0), &stream,
                         recording->error));
    VS_TRY(vs_snapshot_pool(snapshot, vs_snapshot_get(snapshot, dict, "segment_pool_id"), &pool));
    segment.stream = stream;
    segment.pool = pool == VS_UNKNOWN_POOL ? 0 : pool;

    if (vs_value_is_true(vs_snapshot_get(snapshot, dict, "is_expandable")))
        segment.flags |= VS_SEGMENT_EXPANDABLE;
    if (vs_equal(vs_snapshot_text(snapshot, vs_snapshot_get(snapshot, dict, "segment_type"), ""),
                 "small"))
        segment.flags |= VS_SEGMENT_SMALL;
    if (!VS_PUSH(&recording->final_segments, segment))
        return vs_fail_no_memory(recording->error);
    return read_blocks(recording, vs_snapshot_get(snapshot, dict, "blocks"), &segment);
}

vs_status vs_read_final_state(vs_recording *recording, vs_value segments)
{
    const vs_snapshot *snapshot = recording->snapshot;
    for (size_t i = 0; i < vs_snapshot_length(snapshot, segments); i++) {
        vs_value dict = vs_snapshot_item(snapshot, segments, i);
        if (number_or(snapshot, dict, "device", 0) == (uint64_t)recording->gpu->number)
            VS_TRY(read_segment(recording, dict, i));
    }
    vs_sort_segments(recording->final_segments.items, recording->final_segments.count);
    vs_sort_blocks(&recording->final_blocks);

    uint64_t end = 0;
    VS_EACH (segment, &recording->final_segments) {
        if (segment->address < end)
            return vs_fail(recording->error, VS_BAD_INPUT,
                           "the segment at 0x%" PRIx64 " overlaps another", segment->address);
        end = segment->address + segment->size;
        recording->gpu->facts[VS_FACT_FINAL_RESERVED] += segment->size;
    }
    return VS_OK;
}
