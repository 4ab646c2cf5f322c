#include "trace/copy.h"

#include "base/arith.h"
#include "base/text.h"

/* Appends the first `wanted` items of another array. */
#define APPEND(array, source, wanted)                                                           \
    ((wanted) == 0 ||                                                                           \
     (VS_RESERVE(array, wanted) &&                                                              \
      memcpy((array)->items + (array)->count, (source)->items, (wanted)*VS_ITEM_SIZE(array)) && \
      ((array)->count += (wanted))))

static bool copy_table(const vs_interner *source, vs_interner *copy)
{
    for (uint32_t id = 0; id < source->entries.count; id++) {
        if (vs_intern(copy, vs_interned_bytes(source, id), vs_interned_size(source, id)) == VS_NONE)
            return false;
    }
    return true;
}

static bool copy_text(const vs_trace *trace, vs_trace *copy)
{
    copy->flags = trace->flags | VS_TRACE_EDITED;
    copy->edits = trace->edits;
    memcpy(copy->properties, trace->properties, sizeof copy->properties);
    return vs_replace_text(&copy->name, trace->name ? trace->name : "") &&
           APPEND(&copy->notes, &trace->notes, trace->notes.count) &&
           copy_table(&trace->stacks.strings, &copy->stacks.strings) &&
           copy_table(&trace->stacks.frames, &copy->stacks.frames) &&
           copy_table(&trace->stacks.stacks, &copy->stacks.stacks);
}

static bool copy_history(const vs_gpu *source, uint32_t end, vs_gpu *gpu)
{
    size_t allocations = source->initial_blocks.count;
    for (uint32_t i = 0; i < end; i++)
        allocations += vs_event_requests(&source->events.items[i]);
    size_t seen = 0;
    while (seen < source->observations.count && source->observations.items[seen].event < end)
        seen++;
    return APPEND(&gpu->initial_segments, &source->initial_segments,
                  source->initial_segments.count) &&
           APPEND(&gpu->initial_blocks, &source->initial_blocks, source->initial_blocks.count) &&
           APPEND(&gpu->allocations, &source->allocations, allocations) &&
           APPEND(&gpu->events, &source->events, end) &&
           APPEND(&gpu->times, &source->times, vs_min(end, source->times.count)) &&
           APPEND(&gpu->observations, &source->observations, seen);
}

vs_status vs_trace_copy_text(const vs_trace *trace, vs_trace **copy, vs_error *error)
{
    VS_TRY(vs_trace_new(copy, error));
    return copy_text(trace, *copy) ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_trace_copy_gpu(vs_trace *copy, const vs_gpu *gpu, uint32_t end, vs_error *error)
{
    vs_gpu *own;
    uint16_t number = 0;
    VS_TRY(vs_trace_gpu(copy, (uint64_t)gpu->number, &own, error));
    own->name = gpu->name;
    memcpy(own->facts, gpu->facts, sizeof own->facts);
    VS_EACH (handle, &gpu->streams)
        VS_TRY(vs_gpu_stream(own, *handle, &number, error));
    VS_EACH (pool, &gpu->pools) {
        VS_TRY(vs_gpu_pool(own, pool->id, &number, error));
        own->pools.items[number].flags = pool->flags;
    }
    return copy_history(gpu, end, own) ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_trace_copy_until(const vs_trace *trace, const vs_gpu *gpu, uint32_t end,
                              vs_trace **copy, vs_error *error)
{
    VS_TRY(vs_trace_copy_text(trace, copy, error));
    return vs_trace_copy_gpu(*copy, gpu, end, error);
}
