/* Adding to a trace that is being read. */
#include <inttypes.h>

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"
#include "trace/trace.h"

static vs_status too_many(const char *things, uint64_t limit, vs_error *error)
{
    return vs_fail(error, VS_BAD_INPUT, "it has more than the limit of %s %s", VS_COUNT(limit),
                   things);
}

vs_status vs_trace_set(vs_trace *trace, vs_property property, const char *text, vs_error *error)
{
    uint32_t string = vs_stacks_add_string(&trace->stacks, text, strlen(text));
    if (string == VS_NONE)
        return vs_fail_no_memory(error);
    trace->properties[property] = string;
    return VS_OK;
}

vs_status vs_trace_add_note(vs_trace *trace, vs_error *error, const char *format, ...)
{
    vs_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    vs_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    size_t known_strings = trace->stacks.strings.entries.count;
    uint32_t note =
        text.failed ? VS_NONE : vs_stacks_add_string(&trace->stacks, text.items, text.count);
    vs_buffer_clear(&text);

    for (size_t i = 0; note < known_strings && i < trace->notes.count; i++) {
        if (trace->notes.items[i] == note)
            return VS_OK;
    }
    return note != VS_NONE && VS_PUSH(&trace->notes, note) ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_gpu_init(vs_gpu *gpu, vs_error *error)
{
    const uint64_t default_pool[2] = {0, 0};
    uint16_t first;
    VS_TRY(vs_gpu_stream(gpu, 0, &first, error));
    return vs_gpu_pool(gpu, default_pool, &first, error);
}

vs_status vs_trace_gpu(vs_trace *trace, uint64_t number, vs_gpu **gpu, vs_error *error)
{
    if (number >= VS_GPU_LIMIT)
        return vs_fail(error, VS_BAD_INPUT, "GPU number %" PRIu64 " is above the limit of %u",
                       number, VS_GPU_LIMIT - 1);
    size_t place = 0;
    while (place < trace->gpus.count && trace->gpus.items[place]->number < (int)number)
        place++;
    if (place < trace->gpus.count && trace->gpus.items[place]->number == (int)number) {
        *gpu = trace->gpus.items[place];
        return VS_OK;
    }

    *gpu = VS_RESERVE(&trace->gpus, 1) ? calloc(1, sizeof **gpu) : NULL;
    if (!*gpu)
        return vs_fail_no_memory(error);
    for (size_t i = trace->gpus.count++; i > place; i--)
        trace->gpus.items[i] = trace->gpus.items[i - 1];
    trace->gpus.items[place] = *gpu;
    (*gpu)->number = (int)number;
    return vs_gpu_init(*gpu, error);
}

vs_status vs_gpu_stream(vs_gpu *gpu, uint64_t handle, uint16_t *stream, vs_error *error)
{
    uint32_t known = vs_map_get(&gpu->stream_by_handle, handle);
    if (known != VS_NONE) {
        *stream = (uint16_t)known;
        return VS_OK;
    }
    if (gpu->streams.count == VS_STREAM_LIMIT)
        return too_many("streams", VS_STREAM_LIMIT, error);
    *stream = (uint16_t)gpu->streams.count;
    if (!VS_PUSH(&gpu->streams, handle) || !vs_map_put(&gpu->stream_by_handle, handle, *stream))
        return vs_fail_no_memory(error);
    return VS_OK;
}

vs_status vs_gpu_pool(vs_gpu *gpu, const uint64_t id[2], uint16_t *pool, vs_error *error)
{
    uint32_t number = vs_intern(&gpu->pool_ids, id, 2 * sizeof id[0]);
    if (number == VS_NONE)
        return vs_fail_no_memory(error);
    if (number >= VS_POOL_LIMIT)
        return too_many("pools", VS_POOL_LIMIT, error);
    if (number == gpu->pools.count && !VS_PUSH(&gpu->pools, (vs_pool_info){.id = {id[0], id[1]}}))
        return vs_fail_no_memory(error);
    *pool = (uint16_t)number;
    return VS_OK;
}

static vs_status add_allocation(vs_gpu *gpu, vs_allocation allocation, vs_error *error)
{
    if (allocation.size == 0 || allocation.size >= VS_SIZE_LIMIT)
        return vs_fail(error, VS_BAD_INPUT, "an allocation has the impossible size %" PRIu64,
                       allocation.size);
    if (gpu->allocations.count == VS_EVENT_LIMIT)
        return too_many("allocations on one GPU", VS_EVENT_LIMIT, error);
    return VS_PUSH(&gpu->allocations, allocation) ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_gpu_add_initial(vs_gpu *gpu, vs_allocation allocation, vs_initial_block block,
                             vs_error *error)
{
    if (gpu->allocations.count != gpu->initial_blocks.count)
        return vs_fail(error, VS_BAD_INPUT, "a starting block comes after the first request");
    VS_TRY(add_allocation(gpu, allocation, error));
    return VS_PUSH(&gpu->initial_blocks, block) ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_gpu_add_request(vs_gpu *gpu, vs_event_kind kind, vs_allocation allocation,
                             vs_error *error)
{
    VS_TRY(add_allocation(gpu, allocation, error));
    uint32_t number = (uint32_t)gpu->allocations.count - 1;
    return vs_gpu_add_event(gpu, kind, number, allocation.stream, error);
}

vs_status vs_gpu_add_event(vs_gpu *gpu, vs_event_kind kind, uint32_t subject, uint16_t stream,
                           vs_error *error)
{
    if (gpu->events.count == VS_EVENT_LIMIT)
        return too_many("events on one GPU", VS_EVENT_LIMIT, error);
    vs_event event = {.subject = subject, .stream = stream, .kind = (uint8_t)kind};
    return VS_PUSH(&gpu->events, event) ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_gpu_add_trim(vs_gpu *gpu, uint64_t keep, vs_error *error)
{
    uint32_t kib = (uint32_t)vs_min(keep / VS_KIB + (keep % VS_KIB != 0), UINT32_MAX);
    return vs_gpu_add_event(gpu, keep ? VS_EVENT_TRIM : VS_EVENT_EMPTY_CACHE, kib, 0, error);
}

vs_status vs_gpu_stamp(vs_gpu *gpu, uint64_t nanoseconds, vs_error *error)
{
    while (gpu->times.count < gpu->events.count) {
        if (!VS_PUSH(&gpu->times, nanoseconds))
            return vs_fail_no_memory(error);
    }
    return VS_OK;
}
