/* What-ifs: copies of a trace in which the program behaved differently. */
#include <string.h>

#include "base/arith.h"
#include "trace/trace.h"

typedef struct editor {
    const vs_trace *source;
    vs_trace *copy;
    unsigned edits;
    vs_stack_copier copier;
    vs_error *error;
} editor;

const char *vs_edit_name(unsigned edit)
{
    switch (edit) {
    case VS_EDIT_MERGE_STREAMS:
        return "merge-streams";
    case VS_EDIT_IMMEDIATE_FREES:
        return "immediate-frees";
    case VS_EDIT_NO_EMPTY_CACHE:
        return "no-empty-cache";
    default:
        return NULL;
    }
}

static uint16_t edited_stream(const editor *editing, uint16_t stream)
{
    return editing->edits & VS_EDIT_MERGE_STREAMS && stream != VS_ALL_STREAMS ? 0 : stream;
}

/* With one stream there is no other for a free to wait on. */
static bool frees_at_once(const editor *editing)
{
    return editing->edits & (VS_EDIT_IMMEDIATE_FREES | VS_EDIT_MERGE_STREAMS);
}

static vs_status copy_string(editor *editing, uint32_t string, uint32_t *copy)
{
    *copy = vs_copy_string(&editing->copier, string);
    return *copy != VS_NONE ? VS_OK : vs_fail_no_memory(editing->error);
}

static vs_status copy_allocation(editor *editing, const vs_allocation *source, vs_allocation *copy)
{
    *copy = *source;
    copy->stream = edited_stream(editing, source->stream);
    copy->stack = vs_copy_stack(&editing->copier, source->stack);
    return copy->stack != VS_NONE ? VS_OK : vs_fail_no_memory(editing->error);
}

static vs_status copy_names(editor *editing, const vs_gpu *source, vs_gpu *gpu)
{
    uint16_t number = 0;
    memcpy(gpu->facts, source->facts, sizeof gpu->facts);
    VS_EACH (handle, &source->streams)
        VS_TRY(vs_gpu_stream(gpu, *handle, &number, editing->error));
    VS_EACH (pool, &source->pools) {
        VS_TRY(vs_gpu_pool(gpu, pool->id, &number, editing->error));
        gpu->pools.items[number].flags = pool->flags;
    }
    return copy_string(editing, source->name, &gpu->name);
}

static vs_status copy_start(editor *editing, const vs_gpu *source, vs_gpu *gpu)
{
    for (size_t i = 0; i < source->initial_blocks.count; i++) {
        vs_allocation allocation;
        VS_TRY(copy_allocation(editing, &source->allocations.items[i], &allocation));
        VS_TRY(
            vs_gpu_add_initial(gpu, allocation, source->initial_blocks.items[i], editing->error));
    }
    VS_EACH (segment, &source->initial_segments) {
        if (!VS_PUSH(&gpu->initial_segments, *segment))
            return vs_fail_no_memory(editing->error);
        VS_LAST(&gpu->initial_segments).stream = edited_stream(editing, (uint16_t)segment->stream);
    }
    for (uint32_t i = 0; frees_at_once(editing) && i < source->initial_blocks.count; i++) {
        if (source->initial_blocks.items[i].pending)
            VS_TRY(vs_gpu_add_event(gpu, VS_EVENT_FREE_COMPLETED, i, 0, editing->error));
    }
    return VS_OK;
}

static vs_status copy_event(editor *editing, const vs_gpu *source, vs_event event, vs_gpu *gpu)
{
    if (event.kind == VS_EVENT_ALLOCATE || event.kind == VS_EVENT_FAILED) {
        vs_allocation allocation;
        VS_TRY(copy_allocation(editing, &source->allocations.items[event.subject], &allocation));
        VS_TRY(vs_gpu_add_request(gpu, event.kind, allocation, editing->error));
        VS_LAST(&gpu->events).mode = event.mode;
        return VS_OK;
    }
    if (event.kind == VS_EVENT_FREE_COMPLETED && frees_at_once(editing))
        return VS_OK;
    if (event.kind == VS_EVENT_EMPTY_CACHE && event.subject == 0 &&
        editing->edits & VS_EDIT_NO_EMPTY_CACHE)
        return VS_OK;
    if (event.kind == VS_EVENT_FREE_REQUESTED && frees_at_once(editing)) {
        event.kind = VS_EVENT_FREE;
        event.stream = source->allocations.items[event.subject].stream;
    }
    if (event.kind == VS_EVENT_MARK)
        VS_TRY(copy_string(editing, event.subject, &event.subject));
    return vs_gpu_add_event(gpu, event.kind, event.subject, edited_stream(editing, event.stream),
                            editing->error);
}

/* Observations are kept for the addresses that they lend to the simulated driver. */
static vs_status copy_events(editor *editing, const vs_gpu *source, vs_gpu *gpu)
{
    size_t next_seen = 0;
    for (size_t i = 0; i < source->events.count; i++) {
        for (; next_seen < source->observations.count; next_seen++) {
            vs_observation seen = source->observations.items[next_seen];
            if (seen.event > i)
                break;
            seen.event = (uint32_t)gpu->events.count;
            if (!VS_PUSH(&gpu->observations, seen))
                return vs_fail_no_memory(editing->error);
        }
        VS_TRY(copy_event(editing, source, source->events.items[i], gpu));
        if (source->times.count)
            VS_TRY(vs_gpu_stamp(gpu, source->times.items[i], editing->error));
    }
    return VS_OK;
}

static vs_status copy_text(editor *editing)
{
    static const char *const descriptions[] = {
        "every request is made on one stream",
        "no free waits for another stream",
        "the program never calls empty_cache",
    };
    for (size_t i = 0; i < VS_PROPERTY_COUNT; i++)
        VS_TRY(copy_string(editing, editing->source->properties[i], &editing->copy->properties[i]));
    for (size_t i = 0; i < editing->source->notes.count; i++)
        VS_TRY(vs_trace_add_note(editing->copy, editing->error, "%s",
                                 vs_trace_note(editing->source, i)));
    for (size_t bit = 0; bit < VS_COUNT_OF(descriptions); bit++) {
        if (editing->edits >> bit & 1)
            VS_TRY(
                vs_trace_add_note(editing->copy, editing->error, "What if %s.", descriptions[bit]));
    }
    editing->copy->name = strdup(editing->source->name ? editing->source->name : "");
    return editing->copy->name ? VS_OK : vs_fail_no_memory(editing->error);
}

static vs_status copy_trace(editor *editing)
{
    editing->copy->flags = editing->source->flags | (editing->edits ? VS_TRACE_EDITED : 0);
    editing->copy->edits = editing->source->edits | editing->edits;
    VS_TRY(copy_text(editing));
    VS_EACH (source, &editing->source->gpus) {
        vs_gpu *gpu;
        VS_TRY(vs_trace_gpu(editing->copy, (uint64_t)(*source)->number, &gpu, editing->error));
        VS_TRY(copy_names(editing, *source, gpu));
        VS_TRY(copy_start(editing, *source, gpu));
        VS_TRY(copy_events(editing, *source, gpu));
    }
    return vs_trace_finish(editing->copy, editing->error);
}

vs_status vs_trace_edit(const vs_trace *trace, unsigned edits, vs_trace **edited, vs_error *error)
{
    VS_TRY(vs_trace_new(edited, error));
    editor editing = {trace, *edited, edits, {&trace->stacks, &(*edited)->stacks}, error};
    vs_status status = copy_trace(&editing);
    vs_stack_copier_clear(&editing.copier);
    if (status != VS_OK) {
        vs_trace_free(*edited);
        *edited = NULL;
    }
    return status;
}
