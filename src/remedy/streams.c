/* merge-streams and immediate-frees. */
#include "remedy/edits.h"

static bool waits_for_streams(const vs_gpu *gpu)
{
    VS_EACH (event, &gpu->events) {
        if (event->kind == VS_EVENT_FREE_REQUESTED)
            return true;
    }
    VS_EACH (block, &gpu->initial_blocks) {
        if (block->pending)
            return true;
    }
    return false;
}

vs_obstacle vs_check_immediate_frees(const vs_edit_target *target)
{
    return waits_for_streams(target->program->gpu)
               ? vs_applies()
               : vs_changes_nothing("no free waits for another stream");
}

void vs_make_frees_immediate(vs_edit_target *target)
{
    vs_editor *editor = &target->editor;
    for (size_t i = 0; i < editor->source->events.count; i++) {
        vs_event *event = &editor->events[i];
        if (event->kind == VS_EVENT_FREE_COMPLETED)
            event->kind = VS_EVENT_DROPPED;
        if (event->kind == VS_EVENT_FREE_REQUESTED) {
            event->kind = VS_EVENT_FREE;
            event->stream = editor->allocations.items[event->subject].allocation.stream;
        }
    }
    for (uint32_t i = 0; i < editor->source->initial_blocks.count; i++) {
        if (editor->source->initial_blocks.items[i].pending)
            vs_editor_free(editor, 0, i);
    }
}

vs_obstacle vs_check_merge_streams(const vs_edit_target *target)
{
    const vs_gpu *gpu = target->program->gpu;
    return gpu->streams.count > 1 || waits_for_streams(gpu)
               ? vs_applies()
               : vs_changes_nothing("it uses one stream");
}

/* With one stream there is no other for a free to wait on. */
void vs_merge_streams(vs_edit_target *target)
{
    vs_editor *editor = &target->editor;
    VS_EACH (own, &editor->allocations)
        own->allocation.stream = 0;
    VS_EACH (segment, &editor->gpu->initial_segments)
        segment->stream = 0;
    for (size_t i = 0; i < editor->source->events.count; i++) {
        if (editor->events[i].stream != VS_ALL_STREAMS)
            editor->events[i].stream = 0;
    }
    vs_make_frees_immediate(target);
}
