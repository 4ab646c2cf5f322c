/* How live tensors and the cache develop from step to step.
 *
 * Tensors are read at the start of steps, line by line, so that batches of changing size cannot
 * hide a small leak. The first step is left out where there are enough: it builds the optimizer's
 * state and the workspaces.
 */
#include "analyze/explain/inquiry.h"
#include "analyze/sites.h"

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

typedef struct account {
    series blocks;
    series bytes;
    uint32_t stack;
} account;

typedef struct books {
    vs_inquiry *inquiry;
    account total;
    VS_ARRAY(account) lines;
    vs_map line_by_key;
    uint32_t readings;
} books;

static void read_series(series *own, uint32_t reading)
{
    if (reading == 0)
        own->first = own->latest = own->now;
    own->rises += own->now > own->latest;
    own->falls += own->now < own->latest;
    own->latest_rise = own->now > own->latest ? reading : own->latest_rise;
    own->latest = own->now;
}

static void read_account(account *own, uint32_t reading)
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

static void post(account *own, uint64_t size, bool frees)
{
    own->blocks.now = frees ? own->blocks.now - 1 : own->blocks.now + 1;
    own->bytes.now = frees ? own->bytes.now - size : own->bytes.now + size;
}

static bool book(books *keeping, uint32_t number, bool frees)
{
    const vs_allocation *allocation = &keeping->inquiry->gpu->allocations.items[number];
    uint64_t key = vs_site_key(keeping->inquiry, allocation->stack);
    uint32_t index = vs_map_get(&keeping->line_by_key, key);
    if (index >= keeping->lines.count) {
        index = (uint32_t)keeping->lines.count;
        if (!VS_PUSH(&keeping->lines, (account){0}) ||
            !vs_map_put(&keeping->line_by_key, key, index))
            return false;
    }
    keeping->lines.items[index].stack = allocation->stack;
    post(&keeping->lines.items[index], allocation->size, frees);
    post(&keeping->total, allocation->size, frees);
    return true;
}

static bool book_events(books *keeping, uint64_t first, uint64_t end)
{
    const vs_event *events = keeping->inquiry->gpu->events.items;
    for (uint64_t i = first; i < end; i++) {
        bool frees = vs_event_frees(&events[i]);
        if ((frees || events[i].kind == VS_EVENT_ALLOCATE) &&
            !book(keeping, events[i].subject, frees))
            return false;
    }
    return true;
}

/* Reads the books at up to MOST_READINGS of the `count` starts, evenly, and keeps them to the end.
 */
static bool keep_books(books *keeping, const uint32_t *starts, size_t count)
{
    const vs_gpu *gpu = keeping->inquiry->gpu;
    for (uint32_t i = 0; i < gpu->initial_blocks.count; i++) {
        if (!gpu->initial_blocks.items[i].pending && !book(keeping, i, false))
            return false;
    }
    uint64_t done = 0;
    keeping->readings = (uint32_t)vs_min(count, MOST_READINGS);
    for (uint32_t reading = 0; reading < keeping->readings; reading++) {
        uint32_t start = starts[reading * (count - 1) / (keeping->readings - 1)];
        if (!book_events(keeping, done, start))
            return false;
        done = start;
        read_account(&keeping->total, reading);
        VS_EACH (line, &keeping->lines)
            read_account(line, reading);
    }
    return book_events(keeping, done, keeping->inquiry->whole.events_done);
}

static vs_tensor_trend trend_of(const books *keeping, const account *line)
{
    if (keeps_rising(&line->blocks, keeping->readings) && gain(&keeping->total.blocks) > 0)
        return gain(&line->bytes) ? VS_TENSORS_LEAKING : VS_TENSORS_STEADY;
    bool enlarges = keeps_rising(&line->bytes, keeping->readings) &&
                    keeps_rising(&keeping->total.bytes, keeping->readings);
    return enlarges ? VS_TENSORS_ENLARGING : VS_TENSORS_STEADY;
}

/* The line with this trend that gains the most, or NULL. `sum` receives what all of them gain. */
static const account *find_culprit(const books *keeping, vs_tensor_trend trend, uint64_t *sum)
{
    const account *culprit = NULL;
    *sum = 0;
    VS_EACH (line, &keeping->lines) {
        if (trend_of(keeping, line) != trend)
            continue;
        *sum += gain(&line->bytes);
        if (!culprit || gain(&line->bytes) > gain(&culprit->bytes))
            culprit = line;
    }
    return culprit;
}

static bool judge_tensors(const books *keeping, uint64_t steps, vs_growth *growth)
{
    uint64_t sum;
    vs_tensor_trend trend = VS_TENSORS_LEAKING;
    const account *culprit = find_culprit(keeping, trend, &sum);
    if (!culprit) {
        trend = VS_TENSORS_ENLARGING;
        culprit = find_culprit(keeping, trend, &sum);
    }
    if (!culprit)
        return true;
    const series *bytes = &culprit->bytes;
    growth->tensors = trend;
    growth->live_per_step = sum / steps;
    growth->site_per_step = gain(bytes) / steps;
    growth->freed_later = bytes->now < bytes->first + gain(bytes) / 2;
    return vs_site_of_stack(&keeping->inquiry->trace->stacks, culprit->stack,
                            keeping->inquiry->options->with_stacks, &growth->site);
}

static bool follow_tensors(vs_inquiry *inquiry, const vs_step_starts *starts)
{
    size_t skipped = starts->count >= STEPS_TO_SPARE_THE_FIRST;
    size_t count = starts->count - skipped;
    books keeping = {.inquiry = inquiry};
    bool ok = keep_books(&keeping, starts->items + skipped, count) &&
              judge_tensors(&keeping, count - 1, &inquiry->explanation->growth);
    free(keeping.lines.items);
    vs_map_clear(&keeping.line_by_key);
    return ok;
}

/* The cache */

/* Goes through the events and the driver calls together, keeping the highest marks so far. */
typedef struct tide {
    const vs_inquiry *inquiry;
    uint64_t events_done;
    size_t calls_done;
    uint64_t live;
    uint64_t reserved;
    uint64_t most_live;
    uint64_t most_reserved;
} tide;

static tide tide_at_start(const vs_inquiry *inquiry)
{
    tide marks = {.inquiry = inquiry, .live = vs_demand_at_start(inquiry->gpu)};
    VS_EACH (segment, &inquiry->gpu->initial_segments)
        marks.reserved += inquiry->plan.pass.adopt ? segment->size : 0;
    marks.most_live = marks.live;
    marks.most_reserved = marks.reserved;
    return marks;
}

static void advance(tide *marks, uint64_t end)
{
    const vs_gpu *gpu = marks->inquiry->gpu;
    const vs_pass_result *whole = &marks->inquiry->whole;
    for (; marks->events_done < end; marks->events_done++) {
        marks->live = vs_demand_after(gpu, &gpu->events.items[marks->events_done], marks->live);
        marks->most_live = vs_max(marks->most_live, marks->live);
    }
    for (; marks->calls_done < whole->calls.count; marks->calls_done++) {
        const vs_logged_call *call = &whole->calls.items[marks->calls_done];
        if (call->event != VS_NONE && call->event >= end)
            break;
        if (call->kind == VS_CALL_ALLOCATE || call->kind == VS_CALL_MAP)
            marks->reserved += call->size;
        if (call->kind == VS_CALL_FREE || call->kind == VS_CALL_UNMAP)
            marks->reserved -= call->size;
        marks->most_reserved = vs_max(marks->most_reserved, marks->reserved);
    }
}

/* Whether the reserved bytes rose notably more than the tensors did. */
static bool outgrew_tensors(const tide *before, const tide *after)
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

static vs_cache_trend judge_cache(const vs_growth *growth, const tide *first, const tide *late,
                                  const tide *last)
{
    bool still_grows = outgrew_tensors(late, last) &&
                       growth->last_growing_step + growth->steps / LAST_SHARE >= growth->steps;
    bool overflows = outgrew_tensors(first, last) &&
                     runs_short_after(last->inquiry->explanation->run, first->events_done);
    if (growth->steps >= VS_STEPS_FOR_A_TREND && (still_grows || overflows))
        return VS_CACHE_FRAGMENTING;
    return outgrew_tensors(first, last) ? VS_CACHE_WARMING_UP : VS_CACHE_STEADY;
}

static void follow_cache(const vs_inquiry *inquiry, const vs_step_starts *starts, vs_growth *growth)
{
    uint64_t end = inquiry->whole.events_done - inquiry->whole.oom;
    tide marks = tide_at_start(inquiry);
    advance(&marks, starts->items[1]);
    const tide first = marks;
    tide late = marks; /* before the last third of the steps */
    for (size_t step = 2; step <= starts->count; step++) {
        uint64_t before = marks.most_reserved;
        advance(&marks, step < starts->count ? starts->items[step] : end);
        growth->last_growing_step = marks.most_reserved > before ? step : growth->last_growing_step;
        late = step <= 2 * starts->count / 3 ? marks : late;
    }
    growth->first_reserved = first.most_reserved;
    growth->first_live = first.most_live;
    growth->last_reserved = marks.most_reserved;
    growth->last_live = marks.most_live;
    growth->cache = judge_cache(growth, &first, &late, &marks);
}

vs_status vs_find_growth(vs_inquiry *inquiry)
{
    vs_growth *growth = &inquiry->explanation->growth;
    vs_step_starts starts = {0};
    vs_status status = vs_find_steps(inquiry, &starts);
    if (status == VS_OK && starts.count > 1) {
        growth->steps = starts.count;
        growth->events_per_step = (VS_LAST(&starts) - starts.items[0]) / (starts.count - 1);
        follow_cache(inquiry, &starts, growth);
        if (!follow_tensors(inquiry, &starts))
            status = vs_fail_no_memory(inquiry->error);
    }
    free(starts.items);
    return status;
}
