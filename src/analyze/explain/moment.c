/* Which moment to look at, and the layout there. */
#include "analyze/explain/inquiry.h"
#include "base/number.h"
#include "base/text.h"

enum {
    MARKS_LISTED = 8
};

/* The pass failed before its first event, on the blocks that the recording starts with. */
static bool failed_at_start(const vs_inquiry *inquiry)
{
    return inquiry->whole.oom && inquiry->whole.events_done == 0;
}

static bool fails_in_replay(const vs_inquiry *inquiry, uint32_t index)
{
    const vs_event *event = &inquiry->gpu->events.items[index];
    if (inquiry->whole.oom && index == inquiry->whole.oom_event)
        return true;
    return event->kind == VS_EVENT_FAILED &&
           inquiry->whole.placements.items[event->subject].size == 0;
}

/* Under another policy, or a what-if, a recorded failure that goes away needs no explanation. */
static bool is_failure(const vs_inquiry *inquiry, uint32_t index)
{
    bool as_recorded = inquiry->plan.recorded && !(inquiry->trace->flags & VS_TRACE_EDITED);
    return fails_in_replay(inquiry, index) ||
           (as_recorded && inquiry->gpu->events.items[index].kind == VS_EVENT_FAILED);
}

static uint32_t last_failure(const vs_inquiry *inquiry)
{
    for (uint32_t index = (uint32_t)inquiry->whole.events_done; index-- > 0;) {
        if (is_failure(inquiry, index))
            return index;
    }
    return VS_NONE;
}

/* Reserved bytes stay at their peak until the policy next gives something back. */
static uint64_t fullest_at_peak(const vs_inquiry *inquiry)
{
    const vs_pass_result *whole = &inquiry->whole;
    uint64_t last = vs_subtract_saturating(whole->events_done, whole->oom);
    VS_EACH (call, &whole->calls) {
        bool gives_back = call->kind == VS_CALL_FREE || call->kind == VS_CALL_UNMAP;
        if (gives_back && call->event != VS_NONE && call->event >= whole->peak_event)
            last = vs_min(last, call->event);
    }
    if (last <= whole->peak_event)
        return whole->peak_event;
    return vs_demand_peak_within(inquiry->gpu, whole->peak_event, last).events_done;
}

static const char *mark_at(const vs_inquiry *inquiry, size_t index)
{
    const vs_event *event = &inquiry->gpu->events.items[index];
    return event->kind == VS_EVENT_MARK ? vs_stacks_string(&inquiry->trace->stacks, event->subject)
                                        : NULL;
}

static vs_status reject_mark(const vs_inquiry *inquiry, const char *wanted)
{
    const vs_gpu *gpu = inquiry->gpu;
    vs_buffer names = {0};
    size_t listed = 0;
    for (size_t i = 0; i < gpu->events.count && listed < MARKS_LISTED; i++) {
        if (mark_at(inquiry, i))
            vs_buffer_printf(&names, "%s'%s'", listed++ ? ", " : "", mark_at(inquiry, i));
    }
    vs_error_set(inquiry->error, VS_BAD_INPUT,
                 "GPU %d has no mark '%s'; a moment is oom, peak, end%s%s%s", gpu->number, wanted,
                 listed ? ", an event's number or a mark: "
                        : " or an event's number, as this trace has no marks",
                 vs_buffer_text(&names), gpu->mark_count > listed ? ", ..." : "");
    vs_buffer_clear(&names);
    return VS_BAD_INPUT;
}

static vs_status find_mark(const vs_inquiry *inquiry, uint64_t *event)
{
    const char *wanted = inquiry->options->mark ? inquiry->options->mark : "";
    for (*event = inquiry->gpu->events.count; (*event)-- > 0;) {
        const char *name = mark_at(inquiry, *event);
        if (name && vs_equal(name, wanted))
            return VS_OK;
    }
    return reject_mark(inquiry, wanted);
}

static vs_status stop_after_event(vs_inquiry *inquiry, uint64_t event)
{
    const vs_gpu *gpu = inquiry->gpu;
    if (event >= gpu->events.count)
        return vs_fail(inquiry->error, VS_BAD_INPUT,
                       "GPU %d has no event %s; it has %s, counted from 0", gpu->number,
                       VS_COUNT(event), VS_COUNT(gpu->events.count));
    if (event >= inquiry->whole.events_done)
        return vs_fail(inquiry->error, VS_BAD_INPUT,
                       "the replay of GPU %d runs out of memory at event %s, before event %s",
                       gpu->number, VS_COUNT(inquiry->whole.oom_event), VS_COUNT(event));
    inquiry->events_done = event + 1;
    if (!is_failure(inquiry, (uint32_t)event))
        return VS_OK;

    /* If the replay grants the request, what the recorded one met is the state before it. */
    inquiry->failed_event = (uint32_t)event;
    inquiry->failure_replayed = fails_in_replay(inquiry, inquiry->failed_event);
    inquiry->events_done -= !inquiry->failure_replayed;
    return VS_OK;
}

static vs_status settle(vs_inquiry *inquiry)
{
    vs_explanation *explanation = inquiry->explanation;
    uint32_t failure = last_failure(inquiry);
    explanation->failure.at_start = failed_at_start(inquiry);
    explanation->at = inquiry->options->at;
    if (explanation->at == VS_AT_DEFAULT)
        explanation->at = failure != VS_NONE || inquiry->whole.oom ? VS_AT_OOM : VS_AT_PEAK;

    uint64_t event = inquiry->options->event;
    switch (explanation->at) {
    case VS_AT_OOM:
        if (failure != VS_NONE)
            return stop_after_event(inquiry, failure);
        if (inquiry->whole.oom)
            return VS_OK;
        return vs_fail(inquiry->error, VS_BAD_INPUT,
                       "GPU %d does not run out of memory; give a capacity to see where it would",
                       inquiry->gpu->number);
    case VS_AT_PEAK:
        inquiry->events_done = fullest_at_peak(inquiry);
        return VS_OK;
    case VS_AT_END:
        if (inquiry->whole.oom && failure != VS_NONE)
            return stop_after_event(inquiry, failure);
        inquiry->events_done = inquiry->whole.events_done;
        return VS_OK;
    case VS_AT_MARK:
        VS_TRY(find_mark(inquiry, &event));
        return stop_after_event(inquiry, event);
    case VS_AT_EVENT:
        return stop_after_event(inquiry, event);
    default:
        return vs_fail(inquiry->error, VS_BAD_INPUT, "there is no such kind of moment");
    }
}

vs_status vs_find_moment(vs_inquiry *inquiry)
{
    VS_TRY(settle(inquiry));
    bool failed = inquiry->failed_event != VS_NONE;
    inquiry->explanation->has_event = failed || inquiry->events_done > 0;
    inquiry->explanation->event =
        failed ? inquiry->failed_event : vs_subtract_saturating(inquiry->events_done, 1);

    vs_pass pass = inquiry->plan.pass;
    pass.stops_early = true;
    pass.stop_after = inquiry->events_done;
    pass.keep = VS_KEEP_LAYOUT;
    vs_pass_result result;
    vs_status status = vs_pass_run(&pass, &result, inquiry->error);
    inquiry->layout = result.layout;
    result.layout = (vs_layout){0};
    vs_pass_result_clear(&result);
    return status;
}
