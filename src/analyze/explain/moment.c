/* Which moment to look at, and the layout there. */
#include "analyze/explain/state.h"
#include "base/number.h"
#include "base/text.h"

enum {
    MARKS_LISTED = 8
};

/* The pass failed before its first event, on the blocks that the recording starts with. */
static bool failed_at_start(const vs_explain_state *state)
{
    return state->whole.oom && state->whole.events_done == 0;
}

static bool fails_in_replay(const vs_explain_state *state, uint32_t index)
{
    const vs_event *event = &state->gpu->events.items[index];
    if (state->whole.oom && index == state->whole.oom_event)
        return true;
    return event->kind == VS_EVENT_FAILED &&
           state->whole.placements.items[event->subject].size == 0;
}

/* Under another policy, or a what-if, a recorded failure that goes away needs no explanation. */
static bool is_failure(const vs_explain_state *state, uint32_t index)
{
    bool as_recorded = state->plan.recorded && !(state->trace->flags & VS_TRACE_EDITED);
    const vs_event *event = &state->gpu->events.items[index];
    return vs_event_is_needed(event) &&
           (fails_in_replay(state, index) || (as_recorded && event->kind == VS_EVENT_FAILED));
}

static uint32_t last_failure(const vs_explain_state *state)
{
    if (!state->whole.oom && state->gpu->failure_count == 0)
        return VS_NONE;
    for (uint32_t index = (uint32_t)state->whole.events_done; index-- > 0;) {
        if (is_failure(state, index))
            return index;
    }
    return VS_NONE;
}

/* Reserved bytes stay at their peak until the policy next gives something back. */
static uint64_t fullest_at_peak(const vs_explain_state *state)
{
    const vs_pass_result *whole = &state->whole;
    uint64_t last = vs_subtract_saturating(whole->events_done, whole->oom);
    VS_EACH (call, &whole->calls) {
        bool gives_back = call->kind == VS_CALL_FREE || call->kind == VS_CALL_UNMAP;
        if (gives_back && call->event != VS_NONE && call->event >= whole->peak_event)
            last = vs_min(last, call->event);
    }
    if (last <= whole->peak_event)
        return whole->peak_event;
    return vs_demand_peak_within(state->gpu, whole->peak_event, last).events_done;
}

static const char *mark_at(const vs_explain_state *state, size_t index)
{
    const vs_event *event = &state->gpu->events.items[index];
    return event->kind == VS_EVENT_MARK ? vs_stacks_string(&state->trace->stacks, event->subject)
                                        : NULL;
}

static vs_status reject_mark(const vs_explain_state *state, const char *wanted)
{
    const vs_gpu *gpu = state->gpu;
    vs_buffer names = {0};
    size_t listed = 0;
    for (size_t i = 0; i < gpu->events.count && listed < MARKS_LISTED; i++) {
        if (mark_at(state, i))
            vs_buffer_printf(&names, "%s'%s'", listed++ ? ", " : "", mark_at(state, i));
    }
    vs_error_set(state->error, VS_BAD_INPUT,
                 "GPU %d has no mark '%s'; a moment is oom, peak, end%s%s%s", gpu->number, wanted,
                 listed ? ", an event's number or a mark: "
                        : " or an event's number, as this trace has no marks",
                 vs_buffer_text(&names), gpu->mark_count > listed ? ", ..." : "");
    vs_buffer_clear(&names);
    return VS_BAD_INPUT;
}

static vs_status find_mark(const vs_explain_state *state, uint64_t *event)
{
    const char *wanted = state->options->mark ? state->options->mark : "";
    for (*event = state->gpu->events.count; (*event)-- > 0;) {
        const char *name = mark_at(state, *event);
        if (name && vs_equal(name, wanted))
            return VS_OK;
    }
    return reject_mark(state, wanted);
}

static vs_status stop_after_event(vs_explain_state *state, uint64_t event)
{
    const vs_gpu *gpu = state->gpu;
    if (event >= gpu->events.count)
        return vs_fail(state->error, VS_BAD_INPUT,
                       "GPU %d has no event %s; it has %s, counted from 0", gpu->number,
                       VS_COUNT(event), VS_COUNT(gpu->events.count));
    if (event >= state->whole.events_done)
        return vs_fail(state->error, VS_BAD_INPUT,
                       "the replay of GPU %d runs out of memory at event %s, before event %s",
                       gpu->number, VS_COUNT(state->whole.oom_event), VS_COUNT(event));
    state->events_done = event + 1;
    if (!is_failure(state, (uint32_t)event))
        return VS_OK;

    /* If the replay grants the request, what the recorded one met is the state before it. */
    state->failed_event = (uint32_t)event;
    state->failure_replayed = fails_in_replay(state, state->failed_event);
    state->events_done -= !state->failure_replayed;
    return VS_OK;
}

static vs_status settle(vs_explain_state *state)
{
    vs_explanation *explanation = state->explanation;
    uint32_t failure = last_failure(state);
    explanation->failure.at_start = failed_at_start(state);
    explanation->at = state->options->at;
    bool ends_in_failure =
        state->whole.oom || (failure != VS_NONE && failure == state->gpu->final_failure);
    if (explanation->at == VS_AT_DEFAULT)
        explanation->at = ends_in_failure ? VS_AT_OOM : VS_AT_PEAK;

    uint64_t event = state->options->event;
    switch (explanation->at) {
    case VS_AT_OOM:
        if (failure != VS_NONE)
            return stop_after_event(state, failure);
        if (state->whole.oom)
            return VS_OK;
        return vs_fail(state->error, VS_BAD_INPUT,
                       "GPU %d does not run out of memory; give a capacity to see where it would",
                       state->gpu->number);
    case VS_AT_PEAK:
        state->events_done = fullest_at_peak(state);
        return VS_OK;
    case VS_AT_END:
        if (state->whole.oom && failure != VS_NONE)
            return stop_after_event(state, failure);
        state->events_done = state->whole.events_done;
        return VS_OK;
    case VS_AT_MARK:
        VS_TRY(find_mark(state, &event));
        return stop_after_event(state, event);
    case VS_AT_EVENT:
        return stop_after_event(state, event);
    default:
        return vs_fail(state->error, VS_BAD_INPUT, "there is no such kind of moment");
    }
}

vs_status vs_find_moment(vs_explain_state *state)
{
    VS_TRY(settle(state));
    bool failed = state->failed_event != VS_NONE;
    state->explanation->has_event = failed || state->events_done > 0;
    state->explanation->event =
        failed ? state->failed_event : vs_subtract_saturating(state->events_done, 1);

    vs_pass pass = state->plan.pass;
    pass.reserved_only = pass.stops_early = true;
    pass.stop_after = state->events_done;
    pass.keep = VS_KEEP_LAYOUT;
    vs_pass_result result;
    vs_status status = vs_pass_run(&pass, &result, state->error);
    state->layout = result.layout;
    result.layout = (vs_layout){0};
    vs_pass_result_clear(&result);
    return status;
}
