/* What each block is for, from the phase that it is born in and what it outlives.
 *
 * Activations live from forward into backward, gradients from backward into the optimizer, and the
 * optimizer's state into the next step. Parameters are made by a module, or have the size of a
 * gradient; other tensors from the setup may be data, and stay unknown.
 */
#include <string.h>

#include "base/arith.h"
#include "program/frames.h"
#include "program/program.h"

/* The next event of each kind after the request at hand; VS_NONE if there is none. */
typedef struct future {
    uint32_t model_call; /* a request in forward, evaluation or generation */
    uint32_t backward;
    uint32_t failure;
    uint32_t other_call;  /* the model's first request after this call */
    uint32_t end_of_call; /* the last request under the same loop key */
    uint64_t loop_key;
} future;

typedef struct role_finder {
    vs_program *program;
    vs_map gradient_sizes; /* sets */
    vs_map parameter_sizes;
    future next;
} role_finder;

static bool has(const vs_map *set, uint64_t key)
{
    return vs_map_get(set, key) != VS_NONE;
}

static bool outlives(const vs_lifetime *life, uint32_t event)
{
    return event != VS_NONE && life->died > event;
}

static vs_role role_in_setup(const role_finder *finder, uint32_t allocation)
{
    const vs_program *program = finder->program;
    const vs_lifetime *life = &program->lifetimes[allocation];
    uint32_t flags = vs_caller_of(program, allocation)->flags;
    uint32_t first_use = finder->next.model_call;
    if (first_use == VS_NONE ? life->died != VS_NONE : life->died < first_use)
        return first_use == VS_NONE && !(flags & VS_FRAME_MAKES_MODEL) ? VS_ROLE_UNKNOWN
                                                                       : VS_ROLE_TEMPORARIES;
    if (flags & VS_FRAME_OPTIMIZER)
        return VS_ROLE_OPTIMIZER;
    if (flags & VS_FRAME_MAKES_MODEL && !(flags & VS_FRAME_DATA))
        return VS_ROLE_PARAMETERS;
    const vs_loop *loop = vs_main_loop(program);
    size_t turns = vs_loop_count(loop);
    if (first_use != VS_NONE && turns > 1 && life->died < loop->bounds.items[turns - 1])
        return VS_ROLE_INPUTS;
    bool is_trained =
        has(&finder->gradient_sizes, program->gpu->allocations.items[allocation].size);
    return is_trained && !(flags & VS_FRAME_LOADS) ? VS_ROLE_PARAMETERS : VS_ROLE_UNKNOWN;
}

static vs_role role_in_forward(const role_finder *finder, const vs_phase_span *span,
                               const vs_lifetime *life)
{
    uint32_t end =
        finder->next.backward < finder->next.failure ? finder->next.backward : finder->next.failure;
    return life->died > (end != VS_NONE ? end : span->last_request) ? VS_ROLE_ACTIVATIONS
                                                                    : VS_ROLE_TEMPORARIES;
}

static vs_role role_in_inference(const role_finder *finder, const vs_phase_span *span,
                                 uint32_t allocation)
{
    const vs_lifetime *life = &finder->program->lifetimes[allocation];
    if (life->died <= finder->next.end_of_call)
        return VS_ROLE_TEMPORARIES;
    bool is_read_again = span->phase == VS_PHASE_GENERATION &&
                         outlives(life, finder->next.other_call) &&
                         vs_caller_of(finder->program, allocation)->flags & VS_FRAME_FORWARD;
    return is_read_again ? VS_ROLE_CACHE : VS_ROLE_ACTIVATIONS;
}

/* The last operator's temporaries also outlive backward's last request. Where no request shows that
 * they go first, the sizes of the parameters tell the gradients. */
static vs_role role_in_backward(const role_finder *finder, const vs_phase_span *span,
                                uint32_t allocation)
{
    const vs_program *program = finder->program;
    const vs_lifetime *life = &program->lifetimes[allocation];
    if (life->died <= span->last_request)
        return VS_ROLE_TEMPORARIES;
    bool is_last = span == &VS_LAST(&program->phases);
    if (!span->has_failure && !span->ends_step && !is_last)
        return outlives(life, span[1].first) ? VS_ROLE_GRADIENTS : VS_ROLE_TEMPORARIES;
    if (finder->parameter_sizes.count == 0)
        return VS_ROLE_UNKNOWN;
    return has(&finder->parameter_sizes, program->gpu->allocations.items[allocation].size)
               ? VS_ROLE_GRADIENTS
               : VS_ROLE_TEMPORARIES;
}

static vs_role role_in_optimizer(const role_finder *finder, const vs_phase_span *span,
                                 const vs_lifetime *life)
{
    uint32_t next_work = (uint32_t)vs_min(finder->next.model_call, finder->next.backward);
    bool stays =
        next_work != VS_NONE ? life->died > next_work : life->died == VS_NONE && !span->has_failure;
    return stays ? VS_ROLE_OPTIMIZER : VS_ROLE_TEMPORARIES;
}

/* What is never freed is no input, unless it is that of the last turn. */
static vs_role role_elsewhere(const role_finder *finder, const vs_lifetime *life)
{
    const vs_loop *loop = vs_main_loop(finder->program);
    size_t turns = vs_loop_count(loop);
    bool is_late = turns > 0 && life->born >= loop->bounds.items[turns - 1];
    if (finder->next.model_call == VS_NONE || (life->died == VS_NONE && !is_late))
        return VS_ROLE_UNKNOWN;
    return life->died > finder->next.model_call ? VS_ROLE_INPUTS : VS_ROLE_TEMPORARIES;
}

/* Some functions make one thing only. VS_ROLE_COUNT if the stack has none of them. */
static vs_role role_by_function(const vs_program *program, uint32_t allocation, bool stays)
{
    uint32_t flags = vs_caller_of(program, allocation)->flags;
    if (flags & VS_FRAME_GATHERS)
        return VS_ROLE_COMMUNICATION;
    if (!stays)
        return VS_ROLE_COUNT;
    if (flags & VS_FRAME_MAKES_STATE && flags & VS_FRAME_OPTIMIZER)
        return VS_ROLE_OPTIMIZER;
    if (flags & VS_FRAME_KV_CACHE)
        return VS_ROLE_CACHE;
    return vs_caller_of(program, allocation)->inner_flags & VS_FRAME_DDP ? VS_ROLE_COMMUNICATION
                                                                         : VS_ROLE_COUNT;
}

static vs_role role_of_request(const role_finder *finder, const vs_phase_span *span,
                               const vs_event *event)
{
    const vs_program *program = finder->program;
    uint32_t allocation = event->subject;
    const vs_lifetime *life = &program->lifetimes[allocation];
    vs_purpose purpose = vs_purpose_of(program, allocation);
    if (purpose == VS_PURPOSE_CUBLAS_WORKSPACE || purpose == VS_PURPOSE_CUDNN_WORKSPACE)
        return VS_ROLE_WORKSPACES;
    bool stays = life->died > finder->next.end_of_call || event->kind == VS_EVENT_FAILED;
    vs_role role = role_by_function(program, allocation, stays);
    if (role != VS_ROLE_COUNT && !(role == VS_ROLE_CACHE && span->phase == VS_PHASE_FORWARD))
        return role;
    if (vs_phase_runs_model(span->phase) && span->phase != VS_PHASE_FORWARD)
        return vs_caller_of(program, allocation)->flags & (VS_FRAME_FORWARD | VS_FRAME_GENERATION)
                   ? role_in_inference(finder, span, allocation)
                   : role_elsewhere(finder, life);
    switch (span->phase) {
    case VS_PHASE_SETUP:
        return role_in_setup(finder, allocation);
    case VS_PHASE_FORWARD:
        return role_in_forward(finder, span, life);
    case VS_PHASE_BACKWARD:
        return role_in_backward(finder, span, allocation);
    case VS_PHASE_OPTIMIZER:
        return program->has_stacks ? role_in_optimizer(finder, span, life) : VS_ROLE_UNKNOWN;
    default:
        return role_elsewhere(finder, life);
    }
}

/* Before the role of the request at `index` is found. */
static void enter_request(future *next, const vs_caller *caller, uint32_t index)
{
    if (caller->loop_key == next->loop_key)
        return;
    next->loop_key = caller->loop_key;
    next->end_of_call = index;
    next->other_call = next->model_call;
}

/* And after. */
static void pass_request(future *next, const vs_program *program, const vs_phase_span *span,
                         uint32_t index)
{
    const vs_event *event = &program->gpu->events.items[index];
    if (vs_phase_runs_model(span->phase) &&
        vs_caller_of(program, event->subject)->flags & VS_FRAME_FORWARD)
        next->model_call = index;
    if (span->phase == VS_PHASE_BACKWARD)
        next->backward = index;
    if (event->kind == VS_EVENT_FAILED && vs_event_is_needed(event))
        next->failure = index;
}

/* Goes from the last request to the first, for those in the setup or for all others. */
static void assign_roles(role_finder *finder, bool in_setup)
{
    vs_program *program = finder->program;
    finder->next = (future){VS_NONE, VS_NONE, VS_NONE, VS_NONE, VS_NONE};
    for (size_t number = program->phases.count; number-- > 0;) {
        const vs_phase_span *span = &program->phases.items[number];
        for (uint32_t i = span->last_request + 1; i-- > span->first;) {
            const vs_event *event = &program->gpu->events.items[i];
            if (!vs_event_requests(event))
                continue;
            enter_request(&finder->next, vs_caller_of(program, event->subject), i);
            if ((span->phase == VS_PHASE_SETUP) == in_setup)
                program->roles[event->subject] = (uint8_t)role_of_request(finder, span, event);
            pass_request(&finder->next, program, span, i);
        }
    }
}

static vs_role role_at_start(const vs_program *program, uint32_t allocation)
{
    const vs_caller *caller = vs_caller_of(program, allocation);
    vs_role role = role_by_function(program, allocation, true);
    if (role != VS_ROLE_COUNT)
        return role;
    if (caller->phase == VS_PHASE_SETUP && caller->flags & VS_FRAME_MAKES_MODEL)
        return VS_ROLE_PARAMETERS;
    return VS_ROLE_EARLIER;
}

/* Of the blocks that outlive the last request of their backward pass. */
static bool find_gradient_sizes(role_finder *finder)
{
    const vs_program *program = finder->program;
    VS_EACH (span, &program->phases) {
        for (uint32_t i = span->first; span->phase == VS_PHASE_BACKWARD && i <= span->last_request;
             i++) {
            const vs_event *event = &program->gpu->events.items[i];
            if (event->kind == VS_EVENT_ALLOCATE &&
                program->lifetimes[event->subject].died > span->last_request &&
                !vs_map_put(&finder->gradient_sizes,
                            program->gpu->allocations.items[event->subject].size, 1))
                return false;
        }
    }
    return true;
}

static bool find_roles(role_finder *finder)
{
    vs_program *program = finder->program;
    const vs_gpu *gpu = program->gpu;
    memset(program->roles, VS_ROLE_UNKNOWN, gpu->allocations.count);
    for (uint32_t i = 0; i < gpu->initial_blocks.count; i++)
        program->roles[i] = (uint8_t)role_at_start(program, i);
    if (!find_gradient_sizes(finder))
        return false;
    assign_roles(finder, true);
    for (size_t i = 0; i < gpu->allocations.count; i++) {
        bool may_train =
            program->roles[i] == VS_ROLE_PARAMETERS || program->roles[i] == VS_ROLE_EARLIER;
        if (may_train && !vs_map_put(&finder->parameter_sizes, gpu->allocations.items[i].size, 1))
            return false;
    }
    assign_roles(finder, false);
    return true;
}

bool vs_find_roles(vs_program *program)
{
    role_finder finder = {.program = program};
    program->roles = vs_zeroed(program->gpu->allocations.count, sizeof *program->roles);
    bool had_memory = program->roles && find_roles(&finder);
    vs_map_clear(&finder.gradient_sizes);
    vs_map_clear(&finder.parameter_sizes);
    return had_memory;
}
