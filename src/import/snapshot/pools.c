/* The pool of each entry. Before 2.12 only the final segments name their pools, so an entry is in a
 * private pool if its address lies in such a segment and it came after that memory was obtained. */
#include "import/snapshot/recording.h"

static bool assign_by_address(vs_recording *recording, vs_spans *private_memory)
{
    VS_EACH (segment, &recording->final_segments) {
        if (segment->pool != 0 &&
            !vs_spans_add(private_memory, (vs_span){segment->address, segment->size}))
            return false;
    }
    for (size_t i = recording->entry_count; i-- > 0;) {
        vs_entry *entry = &recording->entries[i];
        if (entry->pool != VS_UNKNOWN_POOL || entry->action == VS_ACTION_OOM)
            continue;
        entry->pool = 0;
        if (!private_memory->by_address.root ||
            vs_spans_at(private_memory, entry->address).size == 0)
            continue;
        entry->pool = (uint16_t)vs_segment_at(&recording->final_segments, entry->address)->pool;
        if (vs_entry_grows(entry) &&
            !vs_spans_remove(private_memory, (vs_span){entry->address, entry->size}))
            return false;
    }
    return true;
}

/* A failure has no address. It is taken to be in the pool of its stream's last allocation, unless a
 * release came in between: an open scope would have prevented that. */
static bool assign_failures(vs_recording *recording)
{
    typedef struct latest {
        size_t entry;
        uint16_t pool;
    } latest;
    latest *by_stream = vs_zeroed(recording->snapshot->names.streams.count, sizeof *by_stream);
    if (!by_stream)
        return false;
    size_t last_release = 0;
    for (size_t i = 0; i < recording->entry_count; i++) {
        vs_entry *entry = &recording->entries[i];
        latest *last = &by_stream[entry->stream];
        if (entry->action == VS_ACTION_ALLOC)
            *last = (latest){i, entry->pool};
        if (vs_entry_releases(entry))
            last_release = i;
        if (entry->pool == VS_UNKNOWN_POOL)
            entry->pool = last->entry >= last_release ? last->pool : 0;
    }
    free(by_stream);
    return true;
}

vs_status vs_assign_pools(vs_recording *recording)
{
    vs_spans private_memory = {0};
    bool assigned = assign_by_address(recording, &private_memory) &&
                    (!vs_recording_saw(recording, VS_ACTION_OOM) || assign_failures(recording));
    vs_spans_clear(&private_memory);
    return assigned ? VS_OK : vs_fail_no_memory(recording->error);
}

/* The user's pools are (0, k). Under expandable segments, only one with its own allocator has plain
 * segments. Otherwise the file shows at most that it is a MemPool: no graph is captured on the
 * default stream. */
void vs_infer_pool_flags(vs_recording *recording)
{
    vs_gpu *gpu = recording->gpu;
    for (size_t i = 0; gpu->pools.count > 1 && i < gpu->allocations.count; i++) {
        const vs_allocation *allocation = &gpu->allocations.items[i];
        vs_pool_info *pool = &gpu->pools.items[allocation->pool];
        if (allocation->pool == 0 || pool->id[0] != 0)
            continue;
        const vs_segment_info *segment =
            vs_segment_at(&recording->final_segments, allocation->address);
        if (recording->settings->expandable && segment && !(segment->flags & VS_SEGMENT_EXPANDABLE))
            pool->flags = VS_POOL_CUSTOM_ALLOCATOR;
        else if (!recording->settings->expandable && allocation->stream == 0)
            pool->flags = VS_POOL_UNKNOWN_ALLOCATOR;
    }
}

vs_status vs_translate_owner(vs_recording *recording, uint16_t *stream, uint16_t *pool)
{
    const vs_gpu *names = &recording->snapshot->names;
    if (*stream != 0)
        VS_TRY(
            vs_gpu_stream(recording->gpu, names->streams.items[*stream], stream, recording->error));
    if (*pool != 0)
        VS_TRY(vs_gpu_pool(recording->gpu, names->pools.items[*pool].id, pool, recording->error));
    return VS_OK;
}

vs_status vs_translate_allocation(vs_recording *recording, vs_allocation *allocation)
{
    allocation->stack = vs_copy_stack(recording->copier, allocation->stack);
    if (allocation->stack == VS_NONE)
        return vs_fail_no_memory(recording->error);
    return vs_translate_owner(recording, &allocation->stream, &allocation->pool);
}
