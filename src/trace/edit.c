#include "trace/edit.h"

#include "base/arith.h"
#include "base/text.h"
#include "trace/copy.h"

vs_status vs_editor_open(vs_editor *editor, vs_trace *copy, const vs_gpu *source, vs_error *error)
{
    *editor = (vs_editor){.source = source, .trace = copy};
    VS_TRY(vs_trace_copy_gpu(copy, source, 0, error));
    VS_TRY(vs_trace_gpu(copy, (uint64_t)source->number, &editor->gpu, error));
    editor->events = vs_zeroed(source->events.count, sizeof *editor->events);
    if (!editor->events || !VS_RESERVE(&editor->allocations, source->allocations.count + 1))
        return vs_fail_no_memory(error);
    for (size_t i = 0; i < source->events.count; i++)
        editor->events[i] = source->events.items[i];
    VS_EACH (allocation, &source->allocations)
        editor->allocations.items[editor->allocations.count++] =
            (vs_edited_allocation){*allocation};
    return VS_OK;
}

void vs_editor_close(vs_editor *editor)
{
    free(editor->allocations.items);
    free(editor->events);
    free(editor->added.items);
    *editor = (vs_editor){0};
}

static void add_event(vs_editor *editor, uint32_t at, uint32_t allocation, vs_event_kind kind)
{
    vs_added_event event = {at, (uint32_t)editor->added.count, allocation, kind};
    editor->failed |= at != VS_NONE && !VS_PUSH(&editor->added, event);
}

uint32_t vs_editor_allocate(vs_editor *editor, uint32_t at, vs_allocation allocation)
{
    uint32_t number = (uint32_t)editor->allocations.count;
    allocation.address = 0;
    if (!VS_PUSH(&editor->allocations, (vs_edited_allocation){allocation})) {
        editor->failed = true;
        return VS_NONE;
    }
    add_event(editor, at, number, VS_EVENT_ALLOCATE);
    return number;
}

void vs_editor_free(vs_editor *editor, uint32_t at, uint32_t allocation)
{
    if (allocation == VS_NONE)
        return;
    editor->allocations.items[allocation].is_moved = true;
    editor->allocations.items[allocation].freed_at = at;
    add_event(editor, at, allocation, VS_EVENT_FREE);
}

/* Stacks */

static uint32_t add_frame(vs_stacks *stacks, const char *file, const char *function)
{
    vs_frame frame = {vs_stacks_add_string(stacks, file, strlen(file)), 0, 0};
    frame.function = vs_stacks_add_string(stacks, function, strlen(function));
    bool has_names = frame.file != VS_NONE && frame.function != VS_NONE;
    return has_names ? vs_stacks_add_frame(stacks, frame) : VS_NONE;
}

static uint32_t join_stack(vs_editor *editor, uint32_t frame, uint32_t stack, size_t depth,
                           bool is_innermost)
{
    vs_stacks *stacks = &editor->trace->stacks;
    size_t inner = vs_stacks_depth(stacks, stack) - depth;
    size_t kept = vs_min(is_innermost ? depth : inner, VS_STACK_LIMIT - 1);
    const uint32_t *old = vs_interned_bytes(&stacks->stacks, stack);
    uint32_t *frames = frame != VS_NONE ? vs_zeroed(kept + 1, sizeof *frames) : NULL;
    uint32_t joined = VS_NONE;
    if (frames) {
        frames[is_innermost ? 0 : kept] = frame;
        for (size_t i = 0; i < kept; i++)
            frames[i + is_innermost] = old[is_innermost ? inner + i : i];
        joined = vs_stacks_add_stack(stacks, frames, kept + 1);
    }
    free(frames);
    editor->failed |= joined == VS_NONE;
    return joined != VS_NONE ? joined : VS_EMPTY;
}

uint32_t vs_editor_stack_into(vs_editor *editor, const char *file, const char *function,
                              uint32_t stack, size_t depth)
{
    uint32_t frame = add_frame(&editor->trace->stacks, file, function);
    return join_stack(editor, frame, stack, depth, true);
}

uint32_t vs_editor_stack_from(vs_editor *editor, const char *file, const char *function,
                              uint32_t stack, size_t depth)
{
    uint32_t frame = add_frame(&editor->trace->stacks, file, function);
    return join_stack(editor, frame, stack, depth, false);
}

/* Writing */

typedef struct writer {
    vs_editor *editor;
    uint32_t *numbers; /* by allocation: its number in the copy while it is live, or VS_NONE */
    size_t next_added;
    size_t next_seen;
    vs_error *error;
} writer;

static vs_status write_event(writer *writing, vs_event event)
{
    vs_gpu *gpu = writing->editor->gpu;
    if (!vs_event_names_allocation(&event))
        return vs_gpu_add_event(gpu, event.kind, event.subject, event.stream, writing->error);
    vs_allocation allocation = writing->editor->allocations.items[event.subject].allocation;
    uint32_t *number = &writing->numbers[event.subject];
    if (vs_event_requests(&event)) {
        if (allocation.size == 0)
            return VS_OK;
        *number = event.kind == VS_EVENT_ALLOCATE ? (uint32_t)gpu->allocations.count : VS_NONE;
        VS_TRY(vs_gpu_add_request(gpu, event.kind, allocation, writing->error));
        VS_LAST(&gpu->events).mode = event.mode;
        return VS_OK;
    }
    uint32_t live = *number;
    *number = event.kind == VS_EVENT_FREE_REQUESTED ? live : VS_NONE;
    return live == VS_NONE ? VS_OK
                           : vs_gpu_add_event(gpu, event.kind, live, event.stream, writing->error);
}

static vs_status write_added(writer *writing, uint32_t at)
{
    const vs_editor *editor = writing->editor;
    for (; writing->next_added < editor->added.count; writing->next_added++) {
        const vs_added_event *added = &editor->added.items[writing->next_added];
        if (added->at > at)
            break;
        const vs_edited_allocation *own = &editor->allocations.items[added->allocation];
        if (added->kind == VS_EVENT_FREE ? own->freed_at == at
                                         : at <= editor->source->final_failure)
            VS_TRY(write_event(writing, (vs_event){.subject = added->allocation,
                                                   .stream = own->allocation.stream,
                                                   .kind = (uint8_t)added->kind}));
    }
    return VS_OK;
}

/* Observations are kept for the addresses that they lend to the simulated driver. */
static vs_status write_observations(writer *writing, uint32_t at)
{
    const vs_gpu *source = writing->editor->source;
    vs_gpu *gpu = writing->editor->gpu;
    for (; writing->next_seen < source->observations.count; writing->next_seen++) {
        vs_observation seen = source->observations.items[writing->next_seen];
        if (seen.event > at)
            break;
        seen.event = (uint32_t)gpu->events.count;
        if (!VS_PUSH(&gpu->observations, seen))
            return vs_fail_no_memory(writing->error);
    }
    return VS_OK;
}

static bool is_left_out(const vs_editor *editor, const vs_event *event)
{
    bool frees = event->kind == VS_EVENT_FREE || event->kind == VS_EVENT_FREE_REQUESTED ||
                 event->kind == VS_EVENT_FREE_COMPLETED;
    return event->kind == VS_EVENT_DROPPED ||
           (frees && editor->allocations.items[event->subject].is_moved);
}

/* A block that starts out pending can only have its free completed. */
static vs_status write_start(writer *writing)
{
    const vs_editor *editor = writing->editor;
    vs_gpu *gpu = editor->gpu;
    for (uint32_t i = 0; i < editor->allocations.count; i++)
        writing->numbers[i] = i < gpu->initial_blocks.count ? i : VS_NONE;
    for (uint32_t i = 0; i < gpu->initial_blocks.count; i++) {
        gpu->allocations.items[i] = editor->allocations.items[i].allocation;
        if (gpu->initial_blocks.items[i].pending && editor->allocations.items[i].is_moved)
            VS_TRY(write_event(writing, (vs_event){i, .kind = VS_EVENT_FREE_COMPLETED}));
    }
    return VS_OK;
}

static vs_status write_events(writer *writing)
{
    const vs_editor *editor = writing->editor;
    const vs_gpu *source = editor->source;
    VS_TRY(write_start(writing));
    for (uint32_t i = 0; i < source->events.count; i++) {
        VS_TRY(write_added(writing, i));
        VS_TRY(write_observations(writing, i));
        if (!is_left_out(editor, &editor->events[i]))
            VS_TRY(write_event(writing, editor->events[i]));
        if (source->times.count)
            VS_TRY(vs_gpu_stamp(editor->gpu, source->times.items[i], writing->error));
    }
    return write_added(writing, (uint32_t)source->events.count);
}

static int compare_added(const void *a, const void *b)
{
    const vs_added_event *first = a;
    const vs_added_event *second = b;
    int order = vs_compare(first->at, second->at);
    return order ? order : vs_compare(first->order, second->order);
}

vs_status vs_editor_write(vs_editor *editor, vs_error *error)
{
    const vs_gpu *source = editor->source;
    if (source->final_failure != VS_NONE) {
        uint32_t failed = source->events.items[source->final_failure].subject;
        uint64_t *size = &editor->allocations.items[failed].allocation.size;
        *size = vs_max(*size, 1);
    }
    VS_SORT(&editor->added, compare_added);
    writer writing = {editor, vs_zeroed(editor->allocations.count, sizeof(uint32_t)),
                      .error = error};
    vs_status status =
        writing.numbers && !editor->failed ? write_events(&writing) : vs_fail_no_memory(error);
    free(writing.numbers);
    return status;
}
