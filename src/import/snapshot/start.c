/* The segments at the start of a recording, found by undoing its entries from the final state. */
#include "base/arith.h"
#include "import/snapshot/recording.h"

#define SMALL_SEGMENT (2 * VS_MIB)

typedef struct undoer {
    vs_recording *recording;
    vs_segment_list plain; /* size 0 once undone */
    vs_map plain_by_address;
    vs_spans mapped;
    vs_segment_list ranges; /* every expandable range that the file shows */
} undoer;

static bool add_plain(undoer *undoing, vs_segment_info segment)
{
    uint32_t replaced = vs_map_get(&undoing->plain_by_address, segment.address);
    if (replaced < undoing->plain.count)
        undoing->plain.items[replaced].size = 0;
    return vs_map_put(&undoing->plain_by_address, segment.address,
                      (uint32_t)undoing->plain.count) &&
           VS_PUSH(&undoing->plain, segment);
}

static bool add_mapped(undoer *undoing, vs_segment_info range)
{
    vs_span span = {range.address, range.size};
    return vs_spans_remove(&undoing->mapped, span) && vs_spans_add(&undoing->mapped, span) &&
           VS_PUSH(&undoing->ranges, range);
}

/* A map serves the request that follows it. An unmap of whole large pages is taken for large. */
static bool undo_entry(undoer *undoing, const vs_entry *entry, bool next_request_is_small)
{
    vs_segment_info segment = {entry->address, entry->size, 0, entry->stream, entry->pool};
    if (entry->action == VS_ACTION_SEGMENT_ALLOC) {
        uint32_t index = vs_map_take(&undoing->plain_by_address, entry->address);
        if (index != VS_NONE)
            undoing->plain.items[index].size = 0;
        return true;
    }
    if (entry->action == VS_ACTION_SEGMENT_FREE) {
        segment.flags = entry->size <= SMALL_SEGMENT ? VS_SEGMENT_SMALL : 0;
        return add_plain(undoing, segment);
    }
    bool small = entry->action == VS_ACTION_SEGMENT_MAP
                     ? next_request_is_small
                     : entry->size % undoing->recording->settings->large_segment != 0;
    segment.flags = VS_SEGMENT_EXPANDABLE | (small ? VS_SEGMENT_SMALL : 0U);
    if (entry->action == VS_ACTION_SEGMENT_UNMAP)
        return add_mapped(undoing, segment);
    return vs_spans_remove(&undoing->mapped, (vs_span){entry->address, entry->size}) &&
           VS_PUSH(&undoing->ranges, segment);
}

static bool undo_entries(undoer *undoing)
{
    const vs_recording *recording = undoing->recording;
    VS_EACH (segment, &recording->final_segments) {
        bool expandable = segment->flags & VS_SEGMENT_EXPANDABLE;
        if (!(expandable ? add_mapped(undoing, *segment) : add_plain(undoing, *segment)))
            return false;
    }
    bool small = false;
    const vs_entry *undone = recording->entries + recording->entry_count;
    for (size_t i = recording->segment_entries.count; i-- > 0;) {
        const vs_entry *entry = recording->segment_entries.items[i];
        if (entry < recording->entries)
            break; /* the trace starts after it */
        const vs_entry *request = entry + 1;
        while (request < undone && !vs_entry_requests(request))
            request++;
        small = request < undone ? request->size <= VS_LARGEST_SMALL : small;
        if (entry->size > 0 && !undo_entry(undoing, entry, small))
            return false;
        undone = entry;
    }
    return true;
}

/* Reservations leave no entry. Each is larger than the card, and so than the peak, while what is
 * mapped in one stays close together: a range that far from the last base starts a new one. The
 * lowest address seen stands for the base. Reservations lie an eighth more than the card apart at
 * the least, which bounds the size of the card. */
static void group_reservations(undoer *undoing)
{
    uint64_t *facts = undoing->recording->gpu->facts;
    vs_segment_list *ranges = &undoing->ranges;
    vs_sort_segments(ranges->items, ranges->count);
    size_t kept = 0;
    uint64_t closest = UINT64_MAX;
    for (size_t i = 0; i < ranges->count; i++) {
        vs_segment_info range = ranges->items[i];
        vs_segment_info *last = kept ? &ranges->items[kept - 1] : NULL;
        uint64_t gap = last ? vs_subtract_saturating(range.address, last->address + last->size) : 0;
        bool same_owner = last && range.stream == last->stream && range.pool == last->pool;
        if (last && (gap == 0 || (same_owner && gap < facts[VS_FACT_PEAK_RESERVED]))) {
            last->size = vs_max(last->size, range.address + range.size - last->address);
            last->flags |= range.flags;
            continue;
        }
        closest = last ? vs_min(closest, range.address - last->address) : closest;
        ranges->items[kept++] = range;
    }
    ranges->count = kept;
    uint64_t page = undoing->recording->settings->large_segment;
    if (closest < VS_SIZE_LIMIT && closest > facts[VS_FACT_PEAK_RESERVED] + page)
        facts[VS_FACT_TOTAL_AT_MOST] = (closest - page) / 9 * 8;
}

static bool list_segments(undoer *undoing, vs_segment_list *segments)
{
    VS_EACH (segment, &undoing->plain) {
        if (segment->size > 0 && !VS_PUSH(segments, *segment))
            return false;
    }
    VS_EACH_SPAN (run, &undoing->mapped) {
        const vs_segment_info *reservation = vs_segment_at(&undoing->ranges, run.address);
        vs_segment_info segment = {run.address,         run.size,          reservation->address,
                                   reservation->stream, reservation->pool, reservation->flags};
        if (!VS_PUSH(segments, segment))
            return false;
    }
    return true;
}

/* Other threads can make the trace and the final state disagree, and segments overlap. */
static void drop_overlaps(vs_segment_list *segments)
{
    size_t kept = 0;
    uint64_t end = 0;
    VS_EACH (segment, segments) {
        if (segment->address < end)
            continue;
        end = segment->address + segment->size;
        segments->items[kept++] = *segment;
    }
    segments->count = kept;
}

vs_status vs_find_initial_segments(vs_recording *recording, vs_segment_list *segments)
{
    undoer undoing = {.recording = recording};
    bool found = undo_entries(&undoing);
    if (found) {
        group_reservations(&undoing);
        found = list_segments(&undoing, segments);
    }
    vs_sort_segments(segments->items, segments->count);
    drop_overlaps(segments);
    free(undoing.plain.items);
    free(undoing.ranges.items);
    vs_map_clear(&undoing.plain_by_address);
    vs_spans_clear(&undoing.mapped);
    return found ? VS_OK : vs_fail_no_memory(recording->error);
}
