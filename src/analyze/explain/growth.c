/* How live tensors and the cache develop from step to step. */
#include "analyze/explain/state.h"
#include "program/sites.h"
#include "program/trends.h"

#define NOTABLE_CACHE_GROWTH (20 * VS_MIB) /* one ordinary large segment */

enum {
    FEWEST_STEPS = 3,
    LAST_SHARE = 5,    /* one step in this many counts among the very last */
    NOTABLE_SHARE = 20 /* growth counts from one part in this many of the reserved bytes */
};

/* Goes through the events and the driver calls together, keeping the peaks so far. */
typedef struct peak_tracker {
    const vs_explain_state *state;
    uint64_t events_done;
    size_t calls_done;
    uint64_t live;
    uint64_t reserved;
    uint64_t most_live;
    uint64_t most_reserved;
} peak_tracker;

static peak_tracker tracker_at_start(const vs_explain_state *state)
{
    peak_tracker peaks = {.state = state, .live = vs_demand_at_start(state->gpu)};
    VS_EACH (segment, &state->gpu->initial_segments)
        peaks.reserved += state->plan.pass.adopt ? segment->size : 0;
    peaks.most_live = peaks.live;
    peaks.most_reserved = peaks.reserved;
    return peaks;
}

static void advance(peak_tracker *peaks, uint64_t end)
{
    const vs_gpu *gpu = peaks->state->gpu;
    const vs_pass_result *whole = &peaks->state->whole;
    for (; peaks->events_done < end; peaks->events_done++) {
        peaks->live = vs_demand_after(gpu, &gpu->events.items[peaks->events_done], peaks->live);
        peaks->most_live = vs_max(peaks->most_live, peaks->live);
    }
    for (; peaks->calls_done < whole->calls.count; peaks->calls_done++) {
        const vs_logged_call *call = &whole->calls.items[peaks->calls_done];
        if (call->event != VS_NONE && call->event >= end)
            break;
        if (call->kind == VS_CALL_ALLOCATE || call->kind == VS_CALL_MAP)
            peaks->reserved += call->size;
        if (call->kind == VS_CALL_FREE || call->kind == VS_CALL_UNMAP)
            peaks->reserved -= call->size;
        peaks->most_reserved = vs_max(peaks->most_reserved, peaks->reserved);
    }
}

/* Whether the reserved bytes rose notably more than the tensors did. */
static bool outgrew_tensors(const peak_tracker *before, const peak_tracker *after)
{
    uint64_t excess = vs_subtract_saturating(after->most_reserved - before->most_reserved,
                                             after->most_live - before->most_live);
    return excess > vs_max(NOTABLE_CACHE_GROWTH, after->most_reserved / NOTABLE_SHARE);
}

/* A cache that has filled the memory cannot grow further; it is flushed instead. */
static bool runs_short_after(const vs_run *run, uint64_t event)
{
    for (size_t i = 0; i < run->sample_count; i++) {
        const vs_sample *sample = &run->samples[i];
        if (sample->event >= event && (sample->retries || sample->failures))
            return true;
    }
    return false;
}

static vs_cache_trend judge_cache(const vs_growth *growth, const peak_tracker *first,
                                  const peak_tracker *late, const peak_tracker *last)
{
    bool still_grows = outgrew_tensors(late, last) &&
                       growth->last_growing_step + growth->steps / LAST_SHARE >= growth->steps;
    bool overflows = outgrew_tensors(first, late) &&
                     runs_short_after(last->state->explanation->run, first->events_done);
    if (growth->steps >= VS_STEPS_FOR_A_TREND && (still_grows || overflows))
        return VS_CACHE_FRAGMENTING;
    return outgrew_tensors(first, last) ? VS_CACHE_WARMING_UP : VS_CACHE_STEADY;
}

/* A step that failed counts as the last. */
static void follow_cache(const vs_explain_state *state, const uint32_t *starts, size_t count,
                         vs_growth *growth)
{
    uint64_t end = state->whole.events_done - state->whole.oom;
    peak_tracker peaks = tracker_at_start(state);
    advance(&peaks, starts[1]);
    const peak_tracker first = peaks;
    peak_tracker late = peaks; /* before the last third of the steps */
    for (size_t step = 2; step <= count; step++) {
        uint64_t before = peaks.most_reserved;
        advance(&peaks, step < count ? starts[step] : end);
        growth->last_growing_step = peaks.most_reserved > before ? step : growth->last_growing_step;
        late = step <= 2 * count / 3 ? peaks : late;
    }
    growth->first_reserved = first.most_reserved;
    growth->first_live = first.most_live;
    growth->last_reserved = peaks.most_reserved;
    growth->last_live = peaks.most_live;
    growth->cache = judge_cache(growth, &first, &late, &peaks);
}

bool vs_growth_leaks(const vs_growth *growth)
{
    return growth->tensors == VS_TENSORS_LEAKING && !growth->freed_later;
}

/* Where each leaked block also keeps holes, it is the reserved bytes that fill the memory. */
static void find_filling_step(const vs_run *run, vs_growth *growth)
{
    const vs_run_spec *spec = &run->spec;
    uint64_t bound = spec->limit && (!spec->capacity || spec->limit < spec->capacity)
                         ? spec->limit
                         : spec->capacity;
    if (!bound || run->oom || !vs_growth_leaks(growth))
        return;
    uint64_t rate = growth->live_per_step;
    uint64_t used = growth->last_live;
    uint64_t rise = growth->last_reserved - growth->first_reserved;
    if (rise / 2 < growth->last_live - growth->first_live && growth->cache != VS_CACHE_STEADY) {
        rate = vs_max(rate, rise / growth->steps);
        used = growth->last_reserved;
    }
    growth->fills_by_step = growth->steps + 1 + vs_subtract_saturating(bound, used) / rate;
}

vs_status vs_find_growth(vs_explain_state *state)
{
    vs_growth *growth = &state->explanation->growth;
    const vs_trend trend = state->forecast.trend;
    const uint32_t *starts = trend.loop->bounds.items;
    size_t count = 0; /* of the steps that the replay begins */
    while (count < trend.loop->bounds.count && starts[count] < state->whole.events_done)
        count++;
    if (count < FEWEST_STEPS)
        return VS_OK;
    *growth = (vs_growth){.steps = vs_min(count, vs_loop_count(trend.loop)),
                          .events_per_step = (starts[count - 1] - starts[0]) / (count - 1),
                          .is_after_training = trend.loop != vs_main_loop(&state->program),
                          .is_judged = trend.is_judged,
                          .tensors = trend.kind,
                          .live_per_step = trend.per_turn,
                          .site_per_step = trend.stack_per_turn,
                          .freed_later = trend.freed_later,
                          .steps_per_burst = trend.turns_per_burst,
                          .peak_if_freed = trend.peak_if_freed};
    follow_cache(state, starts, count, growth);
    find_filling_step(state->explanation->run, growth);
    if (trend.kind == VS_TENSORS_STEADY ||
        (vs_site_of_stack(&state->trace->stacks, trend.stack, state->options->with_stacks,
                          &growth->site) &&
         vs_site_of_stack(&state->trace->stacks, trend.stack, true, &growth->origin)))
        return VS_OK;
    return vs_fail_no_memory(state->error);
}
