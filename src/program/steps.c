/* The completed steps of training.
 *
 * A step ends with its optimizer. Plain SGD and fused optimizers make no requests, so without
 * annotations the sign is that the gradients are freed before the next backward; while they
 * accumulate, they are not. Where neither shows, each backward pass counts.
 */
#include "program/demand.h"
#include "program/program.h"

enum {
    MOST_OPTIMIZER_CALLS = 8, /* in one step */
    FEWEST_BARE_PASSES = 3    /* fewer may be the start of a step that accumulates gradients */
};

static bool is_work(vs_phase phase)
{
    return phase == VS_PHASE_BACKWARD || vs_phase_runs_model(phase);
}

static uint32_t first_stack(const vs_program *program, const vs_phase_span *span)
{
    const vs_event *event = &program->gpu->events.items[span->first];
    return vs_event_requests(event) ? program->gpu->allocations.items[event->subject].stack
                                    : VS_NONE;
}

/* Several optimizers, and what runs between them, end one step. With no work in between, as when
 * the rest is a CUDA graph or there are no stacks, only a return to the same line is a new step. */
static size_t mark_optimizers(vs_program *program)
{
    vs_phase_span *last = NULL;
    bool has_worked = true;
    size_t count = 0;
    VS_EACH (span, &program->phases) {
        has_worked |= is_work(span->phase) || span->phase == VS_PHASE_UNKNOWN;
        if (span->phase != VS_PHASE_OPTIMIZER ||
            (!last && span->first < program->end && first_stack(program, span) == VS_NONE &&
             span > program->phases.items && span[-1].phase == VS_PHASE_SETUP))
            continue; /* an annotation before a closure has done anything */
        bool returns = last && first_stack(program, span) != VS_NONE &&
                       first_stack(program, span) == first_stack(program, last);
        if (last && !has_worked && !returns) {
            count -= last->ends_step;
            last->ends_step = false;
        }
        span->ends_step = !span->has_failure;
        count += span->ends_step;
        last = span;
        has_worked = false;
    }
    return count;
}

/* Whether the optimizers' calls repeat with this period, as a GAN's two do with 2. */
static bool has_period(const vs_program *program, size_t period)
{
    uint64_t calls[MOST_OPTIMIZER_CALLS] = {0};
    size_t count = 0;
    VS_EACH (span, &program->phases) {
        if (!span->ends_step)
            continue;
        const vs_event *last = &program->gpu->events.items[span->last_request];
        uint64_t call =
            vs_event_requests(last) ? vs_caller_of(program, last->subject)->loop_key : 0;
        if (count >= period && calls[count % period] != call)
            return false;
        calls[count++ % period] = call;
    }
    return count >= 2 * period;
}

/* Where optimizers take turns, one step is a turn of each. */
static void join_turns(vs_program *program)
{
    size_t period = 1;
    while (period <= MOST_OPTIMIZER_CALLS && !has_period(program, period))
        period++;
    size_t count = 0;
    VS_EACH (span, &program->phases) {
        if (span->ends_step && period <= MOST_OPTIMIZER_CALLS)
            span->ends_step = ++count % period == 0;
    }
}

static bool optimizer_follows(const vs_program *program, const vs_phase_span *backward)
{
    const vs_phase_span *end = program->phases.items + program->phases.count;
    for (const vs_phase_span *span = backward + 1; span < end && !is_work(span->phase); span++) {
        if (span->phase == VS_PHASE_OPTIMIZER)
            return true;
    }
    return false;
}

/* Follows the number of live blocks that backward made, from `*next` up to the event `end`. */
static void count_until(const vs_program *program, uint32_t end, uint32_t *next, size_t *blocks)
{
    for (; *next < end; ++*next) {
        const vs_event *event = &program->gpu->events.items[*next];
        bool frees = vs_event_frees(event);
        if ((frees || event->kind == VS_EVENT_ALLOCATE) &&
            program->lifetimes[event->subject].born != VS_NONE &&
            vs_caller_of(program, event->subject)->phase == VS_PHASE_BACKWARD)
            *blocks = frees ? *blocks - 1 : *blocks + 1;
    }
}

static vs_phase_span *next_backward(const vs_program *program, vs_phase_span *span)
{
    for (; span < program->phases.items + program->phases.count; span++) {
        if (span->phase == VS_PHASE_BACKWARD)
            return span;
    }
    return NULL;
}

/* With `always`, whether or not the gradients are freed. Returns the steps that it adds. */
static size_t mark_backward_passes(vs_program *program, bool always)
{
    uint32_t event = 0;
    size_t blocks = 0;
    size_t count = 0;
    for (vs_phase_span *span = next_backward(program, program->phases.items), *next; span;
         span = next) {
        next = next_backward(program, span + 1);
        count_until(program, span->last_request + 1, &event, &blocks);
        size_t at_its_end = blocks;
        count_until(program, next ? next->first : program->end, &event, &blocks);
        bool goes_on = next && (next == span + 1 || (next == span + 2 && !is_work(span[1].phase)));
        if (span->has_failure || span->ends_step || optimizer_follows(program, span) ||
            (goes_on && span[1].phase != VS_PHASE_OTHER))
            continue;
        span->ends_step = always || 2 * blocks < at_its_end;
        count += span->ends_step;
    }
    return count;
}

static size_t count_backward_passes(const vs_program *program)
{
    size_t count = 0;
    VS_EACH (span, &program->phases)
        count += span->phase == VS_PHASE_BACKWARD;
    return count;
}

/* An only step starts with the inputs that it uses up before its last request. */
static uint32_t find_first_input(const vs_program *program, uint32_t start, uint32_t last_request)
{
    const uint32_t first_pass = start;
    for (uint32_t i = start; i-- > 0;) {
        const vs_event *event = &program->gpu->events.items[i];
        if (!vs_event_requests(event))
            continue;
        uint32_t died = program->lifetimes[event->subject].died;
        if (vs_caller_of(program, event->subject)->phase != VS_PHASE_OTHER || died > last_request)
            break;
        start = died > first_pass ? i : start;
    }
    return start;
}

/* The first step starts like the second, if that line comes before the first forward pass. */
static uint32_t find_first_start(const vs_program *program, uint32_t last_request,
                                 uint32_t second_start)
{
    const vs_gpu *gpu = program->gpu;
    const vs_phase_span *span = program->phases.items;
    while (!span->ends_step && span->phase != VS_PHASE_FORWARD &&
           span->phase != VS_PHASE_BACKWARD && span->phase != VS_PHASE_UNKNOWN)
        span++;
    if (second_start == gpu->events.count || !vs_event_requests(&gpu->events.items[second_start]))
        return find_first_input(program, span->first, last_request);
    uint32_t stack = gpu->allocations.items[gpu->events.items[second_start].subject].stack;
    for (uint32_t i = span->first; i-- > 0;) {
        const vs_event *event = &gpu->events.items[i];
        if (!vs_event_requests(event))
            continue;
        if (gpu->allocations.items[event->subject].stack == stack)
            return i;
        if (vs_caller_of(program, event->subject)->phase != VS_PHASE_OTHER)
            break;
    }
    return span->first;
}

bool vs_find_steps(vs_program *program)
{
    if (program->phases.count == 0)
        return true;
    size_t count = mark_optimizers(program);
    bool shows_optimizer = count > 1;
    join_turns(program);
    count += shows_optimizer ? 0 : mark_backward_passes(program, false);
    if (count == 0 && count_backward_passes(program) >= FEWEST_BARE_PASSES)
        (void)mark_backward_passes(program, true);

    VS_EACH (span, &program->phases) {
        if (!span->ends_step)
            continue;
        bool is_last = span == &VS_LAST(&program->phases);
        uint32_t end = is_last ? (uint32_t)program->gpu->events.count : span[1].first;
        if ((program->steps.bounds.count == 0 &&
             !VS_PUSH(&program->steps.bounds,
                      find_first_start(program, span->last_request, end))) ||
            !VS_PUSH(&program->steps.bounds, end))
            return false;
    }
    return true;
}
