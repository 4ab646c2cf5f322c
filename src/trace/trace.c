/* The life of a trace, and what it says about itself. */
#include "trace/trace.h"

vs_status vs_trace_new(vs_trace **trace, vs_error *error)
{
    *trace = calloc(1, sizeof **trace);
    if (*trace && vs_stacks_init(&(*trace)->stacks))
        return VS_OK;
    vs_trace_free(*trace);
    *trace = NULL;
    return vs_fail_no_memory(error);
}

void vs_gpu_clear(vs_gpu *gpu)
{
    free(gpu->streams.items);
    free(gpu->pools.items);
    free(gpu->allocations.items);
    free(gpu->initial_blocks.items);
    free(gpu->initial_segments.items);
    free(gpu->events.items);
    free(gpu->times.items);
    free(gpu->observations.items);
    free(gpu->counters.items);
    vs_map_clear(&gpu->origins);
    vs_memo_free(gpu->memo);
    vs_map_clear(&gpu->stream_by_handle);
    vs_interner_clear(&gpu->pool_ids);
    *gpu = (vs_gpu){0};
}

void vs_trace_free(vs_trace *trace)
{
    if (!trace)
        return;
    VS_EACH (gpu, &trace->gpus) {
        vs_gpu_clear(*gpu);
        free(*gpu);
    }
    free(trace->gpus.items);
    free(trace->notes.items);
    vs_stacks_clear(&trace->stacks);
    free(trace->name);
    free(trace);
}

vs_trace_info vs_trace_describe(const vs_trace *trace)
{
    return (vs_trace_info){
        .format = vs_trace_property(trace, VS_PROPERTY_FORMAT),
        .allocator = vs_trace_property(trace, VS_PROPERTY_ALLOCATOR),
        .settings = vs_trace_property(trace, VS_PROPERTY_SETTINGS),
        .other_settings = vs_trace_property(trace, VS_PROPERTY_OTHER_SETTINGS),
        .platform = vs_platform_name(trace->platform),
        .oldest_version = vs_trace_property(trace, VS_PROPERTY_OLDEST_VERSION),
        .newest_version = vs_trace_property(trace, VS_PROPERTY_NEWEST_VERSION),
        .driver_calls = trace->flags & VS_TRACE_DRIVER_CALLS,
        .block_sizes = trace->flags & VS_TRACE_BLOCK_SIZES,
        .gpu_count = trace->gpus.count,
    };
}

vs_gpu_info vs_trace_describe_gpu(const vs_trace *trace, size_t index)
{
    if (index >= trace->gpus.count)
        return (vs_gpu_info){.gpu = -1, .name = ""};
    const vs_gpu *gpu = trace->gpus.items[index];
    return (vs_gpu_info){
        .gpu = gpu->number,
        .name = vs_stacks_string(&trace->stacks, gpu->name),
        .complete = vs_gpu_is_complete(gpu),
        .ended_in_oom = gpu->final_failure != VS_NONE,
        .coverage = vs_gpu_coverage(trace, gpu),
        .events = gpu->events.count,
        .allocations = gpu->allocations.count - gpu->initial_blocks.count - gpu->failure_count,
        .failures = gpu->failure_count,
        .initial_blocks = gpu->initial_blocks.count,
        .initial_reserved = gpu->facts[VS_FACT_INITIAL_RESERVED],
        .final_reserved = gpu->facts[VS_FACT_FINAL_RESERVED],
        .peak_reserved = gpu->facts[VS_FACT_PEAK_RESERVED],
        .total_memory = gpu->facts[VS_FACT_TOTAL_MEMORY],
        .capacity = gpu->facts[VS_FACT_CAPACITY],
        .limit = gpu->facts[VS_FACT_LIMIT],
        .outside = gpu->facts[VS_FACT_OUTSIDE],
        .capacity_low = gpu->facts[VS_FACT_CAPACITY_LOW],
        .capacity_high = gpu->facts[VS_FACT_CAPACITY_HIGH],
        .streams = (uint32_t)gpu->streams.count,
        .private_pools = (uint32_t)gpu->pools.count - 1,
        .marks = gpu->mark_count,
    };
}

const char *vs_trace_note(const vs_trace *trace, size_t index)
{
    if (index >= trace->notes.count)
        return NULL;
    return vs_stacks_string(&trace->stacks, trace->notes.items[index]);
}
