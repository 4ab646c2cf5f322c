/* How live tensors and the cache develop from step to step.
 *
 * Tensors are read at the start of steps, line by line, so that batches of changing size cannot
 * hide a small leak. The first step is left out where there are enough: it builds the optimizer's
 * state and the workspaces.
 */
#include "analyze/explain/state.h"
#include "program/sites.h"
#include "program/steps.h"

#define NOTABLE_CACHE_GROWTH (20 * VS_MIB) /* one ordinary large segment */

enum {
    MOST_READINGS = 64,
    STEPS_TO_SPARE_THE_FIRST = 4,
    LAST_SHARE = 5,    /* one step in this many counts among the very last */
    NOTABLE_SHARE = 20 /* growth counts from one part in this many of the reserved bytes */
};

/* Tensors */

/* A quantity that is read again and again. */
typedef struct series {
    uint64_t now;
    uint64_t first; /* readings */
    uint64_t latest;
    uint32_t rises;
    uint32_t falls;
    uint32_t latest_rise; /* the number of its reading */
} series;

typedef struct line_usage {
    series blocks;
    series bytes;
    uint32_t stack;
} line_usage;

typedef struct usage_by_line {
    vs_explain_state *state;
    line_usage total;
    VS_ARRAY(line_usage) lines;
    vs_map line_by_key;
    uint32_t readings;
} usage_by_line;

static void read_series(series *own, uint32_t reading)
{
    if (reading == 0)
        own->first = own->latest = own->now;
    own->rises += own->now > own->latest;
    own->falls += own->now < own->latest;
    own->latest_rise = own->now > own->latest ? reading : own->latest_rise;
    own->latest = own->now;
}

static void read_line(line_usage *own, uint32_t reading)
{
    read_series(&own->blocks, reading);
    read_series(&own->bytes, reading);
}

static uint64_t gain(const series *own)
{
    return vs_subtract_saturating(own->latest, own->first);
}

/* It never falls, rises in half of the readings or more, and has not stopped by the end. */
static bool keeps_rising(const series *own, uint32_t readings)
{
    return own->falls == 0 && own->rises >= 2 && 2 * own->rises >= readings - 1 &&
           own->latest_rise + 2 >= readings;
}

static void update(line_usage *own, uint64_t size, bool frees)
{
    own->blocks.now = frees ? own->blocks.now - 1 : own->blocks.now + 1;
    own->bytes.now = frees ? own->bytes.now - size : own->bytes.now + size;
}

static bool count_block(usage_by_line *usage, uint32_t number, bool frees)
{
    const vs_allocation *allocation = &usage->state->gpu->allocations.items[number];
    uint64_t key = vs_site_key(&usage->state->program, allocation->stack);
    uint32_t index = vs_map_get(&usage->line_by_key, key);
    if (index >= usage->lines.count) {
        index = (uint32_t)usage->lines.count;
        if (!VS_PUSH(&usage->lines, (line_usage){0}) ||
            !vs_map_put(&usage->line_by_key, key, index))
            return false;
    }
    usage->lines.items[index].stack = allocation->stack;
    update(&usage->lines.items[index], allocation->size, frees);
    update(&usage->total, allocation->size, frees);
    return true;
}

static bool count_events(usage_by_line *usage, uint64_t first, uint64_t end)
{
    const vs_event *events = usage->state->gpu->events.items;
    for (uint64_t i = first; i < end; i++) {
        bool frees = vs_event_frees(&events[i]);
        if ((frees || events[i].kind == VS_EVENT_ALLOCATE) &&
            !count_block(usage, events[i].subject, frees))
            return false;
    }
    return true;
}

/* Reads the usage at up to MOST_READINGS of the `count` starts, evenly, and follows it to the end.
 */
static bool read_usage(usage_by_line *usage, const uint32_t *starts, size_t count)
{
    const vs_gpu *gpu = usage->state->gpu;
    for (uint32_t i = 0; i < gpu->initial_blocks.count; i++) {
        if (!gpu->initial_blocks.items[i].pending && !count_block(usage, i, false))
            return false;
    }
    uint64_t done = 0;
    usage->readings = (uint32_t)vs_min(count, MOST_READINGS);
    for (uint32_t reading = 0; reading < usage->readings; reading++) {
        uint32_t start = starts[reading * (count - 1) / (usage->readings - 1)];
        if (!count_events(usage, done, start))
            return false;
        done = start;
        read_line(&usage->total, reading);
        VS_EACH (line, &usage->lines)
            read_line(line, reading);
    }
    return count_events(usage, done, usage->state->whole.events_done);
}

static vs_tensor_trend trend_of(const usage_by_line *usage, const line_usage *line)
{
    if (keeps_rising(&line->blocks, usage->readings) && gain(&usage->total.blocks) > 0)
        return gain(&line->bytes) ? VS_TENSORS_LEAKING : VS_TENSORS_STEADY;
    bool enlarges = keeps_rising(&line->bytes, usage->readings) &&
                    keeps_rising(&usage->total.bytes, usage->readings);
    return enlarges ? VS_TENSORS_ENLARGING : VS_TENSORS_STEADY;
}

/* The line with this trend that gains the most, or NULL. `sum` receives what all of them gain. */
static const line_usage *find_largest(const usage_by_line *usage, vs_tensor_trend trend,
                                      uint64_t *sum)
{
    const line_usage *largest = NULL;
    *sum = 0;
    VS_EACH (line, &usage->lines) {
        if (trend_of(usage, line) != trend)
            continue;
        *sum += gain(&line->bytes);
        if (!largest || gain(&line->bytes) > gain(&largest->bytes))
            largest = line;
    }
    return largest;
}

static bool judge_tensors(const usage_by_line *usage, uint64_t steps, vs_growth *growth)
{
    uint64_t sum;
    vs_tensor_trend trend = VS_TENSORS_LEAKING;
    const line_usage *largest = find_largest(usage, trend, &sum);
    if (!largest) {
        trend = VS_TENSORS_ENLARGING;
        largest = find_largest(usage, trend, &sum);
    }
    if (!largest)
        return true;
    const series *bytes = &largest->bytes;
    growth->tensors = trend;
    growth->live_per_step = sum / steps;
    growth->site_per_step = gain(bytes) / steps;
    growth->freed_later = bytes->now < bytes->first + gain(bytes) / 2;
    return vs_site_of_stack(&usage->state->trace->stacks, largest->stack,
                            usage->state->options->with_stacks, &growth->site);
}

static bool follow_tensors(vs_explain_state *state, const vs_step_starts *starts)
{
    size_t skipped = starts->count >= STEPS_TO_SPARE_THE_FIRST;
    size_t count = starts->count - skipped;
    usage_by_line usage = {.state = state};
    bool ok = read_usage(&usage, starts->items + skipped, count) &&
              judge_tensors(&usage, count - 1, &state->explanation->growth);
    free(usage.lines.items);
    vs_map_clear(&usage.line_by_key);
    return ok;
}

/* The cache */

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

/* A cache that has filled the room cannot grow further; it is flushed instead. */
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
    bool overflows = outgrew_tensors(first, last) &&
                     runs_short_after(last->state->explanation->run, first->events_done);
    if (growth->steps >= VS_STEPS_FOR_A_TREND && (still_grows || overflows))
        return VS_CACHE_FRAGMENTING;
    return outgrew_tensors(first, last) ? VS_CACHE_WARMING_UP : VS_CACHE_STEADY;
}

static void follow_cache(const vs_explain_state *state, const vs_step_starts *starts,
                         vs_growth *growth)
{
    uint64_t end = state->whole.events_done - state->whole.oom;
    peak_tracker peaks = tracker_at_start(state);
    advance(&peaks, starts->items[1]);
    const peak_tracker first = peaks;
    peak_tracker late = peaks; /* before the last third of the steps */
    for (size_t step = 2; step <= starts->count; step++) {
        uint64_t before = peaks.most_reserved;
        advance(&peaks, step < starts->count ? starts->items[step] : end);
        growth->last_growing_step = peaks.most_reserved > before ? step : growth->last_growing_step;
        late = step <= 2 * starts->count / 3 ? peaks : late;
    }
    growth->first_reserved = first.most_reserved;
    growth->first_live = first.most_live;
    growth->last_reserved = peaks.most_reserved;
    growth->last_live = peaks.most_live;
    growth->cache = judge_cache(growth, &first, &late, &peaks);
}

vs_status vs_find_growth(vs_explain_state *state)
{
    vs_growth *growth = &state->explanation->growth;
    vs_step_starts starts = {0};
    vs_status status =
        vs_find_steps(&state->program, (uint32_t)state->whole.events_done, &starts, state->error);
    if (status == VS_OK && starts.count > 1) {
        growth->steps = starts.count;
        growth->events_per_step = (VS_LAST(&starts) - starts.items[0]) / (starts.count - 1);
        follow_cache(state, &starts, growth);
        if (!follow_tensors(state, &starts))
            status = vs_fail_no_memory(state->error);
    }
    free(starts.items);
    return status;
}
