/* The phase of each request.
 *
 * A stack tells a forward pass, but not whether it trains. It does if backward frees a block that a
 * call from the same place made, or if it comes with every backward pass, as a teacher's does. A
 * request whose stack says nothing, such as the loss, goes on with the forward pass or the setup
 * before it.
 */
#include "base/text.h"
#include "program/program.h"

typedef struct phase_finder {
    vs_program *program;
    vs_map training_calls; /* a set of loop keys */
    vs_map latest_rounds;  /* by loop key: the backward passes before its latest call */
    vs_map rounds;         /* and how many of them it has come before */
    uint32_t backward_passes;
    uint64_t last_call; /* the loop key of the request that ended the recording, or 0 */
} phase_finder;

static bool count_round(phase_finder *finder, uint64_t key)
{
    if (vs_map_get(&finder->latest_rounds, key) == finder->backward_passes)
        return true;
    uint32_t rounds = vs_map_get(&finder->rounds, key);
    return vs_map_put(&finder->latest_rounds, key, finder->backward_passes) &&
           vs_map_put(&finder->rounds, key, rounds == VS_NONE ? 1 : rounds + 1);
}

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
            finder->backward_passes += in_backward && (last_forward || !finder->backward_passes);
            if (caller->phase == VS_PHASE_FORWARD && !count_round(finder, caller->loop_key))
                return false;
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
        bool trains = before == VS_PHASE_FORWARD ||
                      vs_map_get(&finder->training_calls, caller->loop_key) != VS_NONE ||
                      (finder->backward_passes > 1 &&
                       vs_map_get(&finder->rounds, caller->loop_key) >= finder->backward_passes);
        bool may_train = finder->backward_passes == 0 && caller->loop_key == finder->last_call;
        return trains || may_train ? VS_PHASE_FORWARD : VS_PHASE_EVALUATION;
    }
    bool is_first_setup = before == VS_PHASE_SETUP && finder->program->phases.count <= 1;
    bool goes_on = is_first_setup || before == VS_PHASE_FORWARD || before == VS_PHASE_EVALUATION;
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
    vs_map_clear(&finder.latest_rounds);
    vs_map_clear(&finder.rounds);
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
