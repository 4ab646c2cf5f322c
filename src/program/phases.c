/* The phase of each request.
 *
 * A stack tells a forward pass, but not whether it trains. It does if backward frees a block that a
 * call from the same place made. A request whose stack says nothing, such as the loss, goes on with
 * the forward pass or the setup before it.
 */
#include "base/text.h"
#include "program/program.h"

typedef struct phase_finder {
    vs_program *program;
    vs_map training_calls; /* a set of loop keys */
    bool has_backward;
    uint64_t last_call; /* the loop key of the request that ended the recording, or 0 */
} phase_finder;

/* A call that keeps nothing for backward, as when a CUDA graph is replayed, trains if it is the
 * last before backward. */
static bool find_training_calls(phase_finder *finder)
{
    const vs_program *program = finder->program;
    const vs_caller *last_forward = NULL;
    bool in_backward = false;
    VS_EACH (event, &program->gpu->events) {
        if (!vs_event_names_allocation(event))
            continue;
        const vs_caller *caller = vs_caller_of(program, event->subject);
        const vs_caller *trains = NULL;
        if (vs_event_requests(event)) {
            in_backward = caller->phase == VS_PHASE_BACKWARD;
            finder->has_backward |= in_backward;
            trains = in_backward ? last_forward : NULL;
            last_forward = caller->phase == VS_PHASE_FORWARD ? caller
                           : in_backward                     ? NULL
                                                             : last_forward;
        } else if (in_backward && caller->phase == VS_PHASE_FORWARD) {
            trains = caller;
        }
        if (trains && !vs_map_put(&finder->training_calls, trains->loop_key, 1))
            return false;
    }
    return true;
}

static vs_phase phase_of_request(const phase_finder *finder, const vs_caller *caller,
                                 vs_phase before)
{
    if (caller->phase == VS_PHASE_FORWARD) {
        bool trains = vs_map_get(&finder->training_calls, caller->loop_key) != VS_NONE;
        bool may_train = !finder->has_backward && caller->loop_key == finder->last_call;
        return trains || may_train ? VS_PHASE_FORWARD : VS_PHASE_EVALUATION;
    }
    bool goes_on =
        before == VS_PHASE_SETUP || before == VS_PHASE_FORWARD || before == VS_PHASE_EVALUATION;
    return caller->phase == VS_PHASE_OTHER && goes_on ? before : caller->phase;
}

static bool is_optimizer_mark(const vs_program *program, const vs_event *event)
{
    return event->kind == VS_EVENT_MARK &&
           vs_starts_with(vs_stacks_string(&program->trace->stacks, event->subject),
                          "Optimizer.step");
}

/* A failure ends its span, so that a second try is a phase of its own. */
static bool add_to_phases(vs_program *program, uint32_t index, vs_phase phase)
{
    const vs_event *event = &program->gpu->events.items[index];
    bool is_new = program->phases.count == 0 || VS_LAST(&program->phases).phase != phase ||
                  VS_LAST(&program->phases).has_failure;
    if (is_new && !VS_PUSH(&program->phases, (vs_phase_span){index, index, phase}))
        return false;
    VS_LAST(&program->phases).last_request = index;
    VS_LAST(&program->phases).has_failure =
        event->kind == VS_EVENT_FAILED && vs_event_is_needed(event);
    return true;
}

static bool add_phases(const phase_finder *finder)
{
    vs_program *program = finder->program;
    vs_phase phase =
        vs_gpu_is_complete(program->gpu) && program->has_model ? VS_PHASE_SETUP : VS_PHASE_OTHER;
    for (uint32_t i = 0; i < program->gpu->events.count; i++) {
        const vs_event *event = &program->gpu->events.items[i];
        if (vs_event_requests(event))
            phase = phase_of_request(finder, vs_caller_of(program, event->subject), phase);
        else if (is_optimizer_mark(program, event))
            phase = VS_PHASE_OPTIMIZER;
        else
            continue;
        if (!add_to_phases(program, i, phase))
            return false;
    }
    return true;
}

/* The call of the last forward pass, if the recording ended before any backward could follow. */
static uint64_t find_last_call(const vs_program *program)
{
    const vs_gpu *gpu = program->gpu;
    for (uint32_t i = gpu->final_failure + 1; i-- > 0;) {
        const vs_event *event = &gpu->events.items[i];
        if (vs_event_requests(event) &&
            vs_caller_of(program, event->subject)->phase == VS_PHASE_FORWARD)
            return vs_caller_of(program, event->subject)->loop_key;
    }
    return 0;
}

bool vs_find_phases(vs_program *program)
{
    phase_finder finder = {.program = program, .last_call = find_last_call(program)};
    bool had_memory = find_training_calls(&finder) && add_phases(&finder);
    vs_map_clear(&finder.training_calls);
    return had_memory;
}

vs_phase vs_phase_at(const vs_program *program, uint32_t event)
{
    size_t low = 0;
    for (size_t high = program->phases.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (program->phases.items[middle].first <= event)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? program->phases.items[low - 1].phase : VS_PHASE_UNKNOWN;
}
