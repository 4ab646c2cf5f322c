/* no-empty-cache and preallocate. */
#include "base/arith.h"
#include "program/demand.h"
#include "remedy/edits.h"

/* PyTorch rounds requests, keeps the small ones in segments of their own, and rounds segments. */
#define BLOCK_STEP 512
#define LARGEST_SMALL_REQUEST VS_MIB
#define SEGMENT_STEP (2 * VS_MIB)

static bool empties_cache(const vs_event *event)
{
    return event->kind == VS_EVENT_EMPTY_CACHE && event->subject == 0;
}

vs_obstacle vs_check_no_empty_cache(const vs_edit_target *target)
{
    VS_EACH (event, &target->program->gpu->events) {
        if (empties_cache(event))
            return vs_applies();
    }
    return vs_changes_nothing("it never empties the cache");
}

void vs_drop_empty_cache(vs_edit_target *target)
{
    vs_editor *editor = &target->editor;
    for (size_t i = 0; i < editor->source->events.count; i++) {
        if (empties_cache(&editor->events[i]))
            editor->events[i].kind = VS_EVENT_DROPPED;
    }
}

/* The peak of the requests that a segment on the default stream can serve. */
static uint64_t find_large_peak(const vs_gpu *gpu, bool merges_streams)
{
    uint64_t live = 0;
    uint64_t peak = 0;
    for (uint32_t i = 0; i < gpu->events.count; i++) {
        const vs_event *event = &gpu->events.items[i];
        if (!vs_event_names_allocation(event) || !vs_event_is_needed(event))
            continue;
        const vs_allocation *own = &gpu->allocations.items[event->subject];
        if (own->size <= LARGEST_SMALL_REQUEST || own->pool || (own->stream && !merges_streams))
            continue;
        uint64_t size = vs_round_up(own->size, BLOCK_STEP);
        if (event->kind == VS_EVENT_ALLOCATE || i == gpu->final_failure)
            live = vs_add_saturating(live, size);
        else if (vs_event_frees(event))
            live = vs_subtract_saturating(live, size);
        peak = vs_max(peak, live);
    }
    return vs_round_up(vs_min(peak, VS_SIZE_LIMIT - SEGMENT_STEP), SEGMENT_STEP);
}

static bool merges_streams(const vs_edit_target *target)
{
    return target->editor.trace && target->editor.trace->edits & VS_EDIT_MERGE_STREAMS;
}

vs_obstacle vs_check_preallocate(const vs_edit_target *target)
{
    const vs_gpu *gpu = target->program->gpu;
    if (!vs_gpu_is_complete(gpu))
        return vs_cannot_tell(VS_MID_RUN);
    return find_large_peak(gpu, merges_streams(target)) > 0
               ? vs_applies()
               : vs_changes_nothing("no request above 1 MiB uses the default stream and pool");
}

void vs_preallocate(vs_edit_target *target)
{
    vs_editor *editor = &target->editor;
    vs_allocation block = {find_large_peak(editor->source, merges_streams(target))};
    if (target->program->has_stacks)
        block.stack = vs_editor_stack_into(editor, "<what-if>", "preallocate", VS_EMPTY, 0);
    vs_editor_free(editor, 0, vs_editor_allocate(editor, 0, block));
}
