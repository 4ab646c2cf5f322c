/* Goes on from the end of a recording as its last completed step, the *pattern*, went on from the
 * same place. What the program makes only once, such as the optimizer's state, is left out. */
#include "program/projection.h"

#include "program/demand.h"
#include "trace/copy.h"

enum {
    MOST_UNMATCHED_SHARE = 10 /* steps are alike if all but one in this many requests match */
};

typedef struct projector {
    const vs_program *program;
    size_t pattern_step;
    vs_request_list pattern;
    vs_step_request *requests; /* those of the pattern */
    uint32_t *matches;         /* scratch: for each of them, its place in another step */
    vs_map places;             /* from an allocation of the pattern to its place there */
    vs_map successors;         /* from one of the step before to its match in the pattern */
    vs_map held;               /* the new trace's allocations that may yet be freed: their event */
    vs_gpu *gpu;               /* of the new trace */
    bool cleared_gradients;
    vs_error *error;
} projector;

/* Matching steps */

static bool is_made_once(const vs_program *program, uint32_t allocation)
{
    vs_role role = program->roles[allocation];
    const vs_lifetime *life = &program->lifetimes[allocation];
    return role == VS_ROLE_OPTIMIZER || (role == VS_ROLE_WORKSPACES && life->died == VS_NONE) ||
           (role == VS_ROLE_PARAMETERS && life->died >= program->end);
}

/* The key tells a workspace, which is freed at once, from the other requests of its stack. */
static bool list_requests(const vs_program *program, uint32_t first, uint32_t end,
                          vs_request_list *list)
{
    list->count = 0;
    for (uint32_t i = first; i < end; i++) {
        const vs_event *event = &program->gpu->events.items[i];
        if (event->kind != VS_EVENT_ALLOCATE || event->mode != VS_MODE_ORDINARY ||
            is_made_once(program, event->subject))
            continue;
        vs_phase phase = vs_phase_at(program, i);
        uint64_t key = 2 * (uint64_t)program->gpu->allocations.items[event->subject].stack +
                       (program->lifetimes[event->subject].died == i + 1);
        if (phase != VS_PHASE_EVALUATION && phase != VS_PHASE_GENERATION &&
            !VS_PUSH(list, (vs_keyed_request){key, event->subject}))
            return false;
    }
    return true;
}

static uint64_t size_of(const projector *p, uint32_t allocation)
{
    return p->program->gpu->allocations.items[allocation].size;
}

static bool is_alike(size_t matched, size_t count)
{
    return count - matched <= count / MOST_UNMATCHED_SHARE;
}

/* Notes the sizes of the step `back` before the pattern. `*alike` is cleared if it differs in more
 * than sizes, as when a recurrent model runs for as long as its input is. */
static bool read_earlier_step(projector *p, size_t back, vs_request_list *step, bool *alike)
{
    const uint32_t *bounds = p->program->steps.bounds.items + p->pattern_step - back;
    if (!list_requests(p->program, bounds[0], bounds[1], step))
        return false;
    size_t matched = vs_align(&p->pattern, step, p->matches);
    bool is_first = back == p->pattern_step; /* which may compile, or be cut by the recording */
    if (!is_alike(matched, vs_max(step->count, p->pattern.count))) {
        *alike &= is_first;
        return true;
    }
    for (uint32_t i = 0; i < p->pattern.count; i++) {
        if (p->matches[i] == VS_NONE)
            continue;
        uint32_t earlier = step->items[p->matches[i]].allocation;
        p->requests[i].sizes[back] = size_of(p, earlier);
        if (back == 1 && !vs_map_put(&p->successors, earlier, p->pattern.items[i].allocation))
            return false;
    }
    return true;
}

static bool mark_fixed_sizes(projector *p)
{
    const vs_program *program = p->program;
    vs_map sizes = {0};
    bool had_memory = true;
    for (uint32_t i = 0; had_memory && i < program->gpu->allocations.count; i++) {
        if (program->roles[i] == VS_ROLE_PARAMETERS || program->roles[i] == VS_ROLE_GRADIENTS)
            had_memory = vs_map_put(&sizes, size_of(p, i), 1) &&
                         vs_map_put(&sizes, size_of(p, i) / 2, 1); /* its copy under autocast */
    }
    for (size_t i = 0; i < p->pattern.count; i++)
        p->requests[i].is_fixed = vs_map_get(&sizes, p->requests[i].sizes[0]) != VS_NONE;
    vs_map_clear(&sizes);
    return had_memory;
}

static bool read_pattern(projector *p)
{
    const uint32_t *bounds = p->program->steps.bounds.items + p->pattern_step;
    if (!list_requests(p->program, bounds[0], bounds[1], &p->pattern))
        return false;
    p->requests = vs_zeroed(p->pattern.count, sizeof *p->requests);
    p->matches = vs_zeroed(p->pattern.count, sizeof *p->matches);
    for (uint32_t i = 0; p->requests && i < p->pattern.count; i++) {
        uint64_t size = size_of(p, p->pattern.items[i].allocation);
        p->requests[i] = (vs_step_request){.sizes = {size}, .new_size = size, .made = VS_NONE};
        if (!vs_map_put(&p->places, p->pattern.items[i].allocation, i))
            return false;
    }
    return p->requests && p->matches;
}

static bool read_earlier_steps(projector *p, bool *alike)
{
    vs_request_list step = {0};
    bool had_memory = true;
    *alike = true;
    for (size_t back = 1; had_memory && back < VS_MOST_SAMPLES && back <= p->pattern_step; back++)
        had_memory = read_earlier_step(p, back, &step, alike);
    free(step.items);
    return had_memory;
}

/* Sets `*place` to that of the failed request in the pattern, or VS_NONE. */
static bool match_failed_step(projector *p, vs_request_list *made, uint32_t *place)
{
    const vs_program *program = p->program;
    const vs_gpu *gpu = program->gpu;
    *place = VS_NONE;
    if (!list_requests(program, VS_LAST(&program->steps.bounds), program->end, made))
        return false;
    uint32_t failed = gpu->events.items[program->end].subject;
    size_t matched = vs_align(&p->pattern, made, p->matches);
    uint32_t next = 0;
    for (uint32_t i = 0; i < p->pattern.count; i++) {
        if (p->matches[i] == VS_NONE)
            continue;
        p->requests[i].made = made->items[p->matches[i]].allocation;
        p->requests[i].new_size = size_of(p, p->requests[i].made);
        next = i + 1;
    }
    for (uint32_t i = next; i < p->pattern.count && i <= next + 1 && *place == VS_NONE; i++) {
        if (is_alike(matched, made->count) &&
            p->pattern.items[i].key / 2 == gpu->allocations.items[failed].stack)
            *place = i;
    }
    return true;
}

/* From the forward pass after the next backward on. */
static void mark_upcoming(projector *p, uint32_t place)
{
    bool is_past_backward = false;
    bool is_upcoming = false;
    for (size_t i = place; i < p->pattern.count; i++) {
        vs_phase phase = vs_caller_of(p->program, p->pattern.items[i].allocation)->phase;
        is_upcoming |= is_past_backward && phase == VS_PHASE_FORWARD;
        is_past_backward |= phase == VS_PHASE_BACKWARD;
        p->requests[i].is_upcoming = is_upcoming;
    }
}

/* Adding events */

static vs_status hold(projector *p, uint32_t allocation, vs_event_kind last_event)
{
    return vs_map_put(&p->held, allocation, last_event) ? VS_OK : vs_fail_no_memory(p->error);
}

/* Does nothing unless the allocation is in the state that the event ends. */
static vs_status add_free(projector *p, vs_event_kind kind, uint32_t allocation, uint16_t stream)
{
    uint32_t state = kind == VS_EVENT_FREE_COMPLETED ? VS_EVENT_FREE_REQUESTED : VS_EVENT_ALLOCATE;
    if (allocation == VS_NONE || vs_map_get(&p->held, allocation) != state)
        return VS_OK;
    VS_TRY(hold(p, allocation, kind));
    return vs_gpu_add_event(p->gpu, kind, allocation, stream, p->error);
}

static vs_status free_leftover(projector *p, size_t place)
{
    uint32_t old = p->pattern.items[place].allocation;
    return add_free(p, VS_EVENT_FREE, old, p->program->gpu->allocations.items[old].stream);
}

static const vs_caller *caller_at(const projector *p, size_t place)
{
    return vs_caller_of(p->program, p->pattern.items[place].allocation);
}

/* With one step only, nothing shows when the next frees what that one left. Its variables are taken
 * to be assigned again as each line ends, and its gradients to be cleared before backward. */
static vs_status free_leftovers_before(projector *p, size_t place)
{
    if (p->successors.count || place == 0 ||
        caller_at(p, place)->loop_key == caller_at(p, place - 1)->loop_key)
        return VS_OK;
    for (size_t i = place;
         i-- > 0 && caller_at(p, i)->loop_key == caller_at(p, place - 1)->loop_key;)
        VS_TRY(free_leftover(p, i));
    if (p->cleared_gradients || caller_at(p, place)->phase != VS_PHASE_BACKWARD)
        return VS_OK;
    p->cleared_gradients = true;
    for (size_t i = place; i < p->pattern.count; i++) {
        if (p->program->roles[p->pattern.items[i].allocation] == VS_ROLE_GRADIENTS)
            VS_TRY(free_leftover(p, i));
    }
    return VS_OK;
}

static vs_status add_request(projector *p, uint32_t place)
{
    VS_TRY(free_leftovers_before(p, place));
    vs_allocation allocation =
        p->program->gpu->allocations.items[p->pattern.items[place].allocation];
    allocation.size = p->requests[place].new_size;
    allocation.address = 0;
    p->requests[place].made = (uint32_t)p->gpu->allocations.count;
    VS_TRY(hold(p, p->requests[place].made, VS_EVENT_ALLOCATE));
    return vs_gpu_add_request(p->gpu, VS_EVENT_ALLOCATE, allocation, p->error);
}

/* The allocation that is to the new step what `allocation` is to the pattern; or VS_NONE. */
static uint32_t counterpart(const projector *p, uint32_t allocation)
{
    uint32_t place = vs_map_get(&p->places, allocation);
    return place != VS_NONE ? p->requests[place].made : vs_map_get(&p->successors, allocation);
}

static vs_status repeat_event(projector *p, const vs_event *event)
{
    if (event->kind == VS_EVENT_ALLOCATE) {
        uint32_t place = vs_map_get(&p->places, event->subject);
        return place != VS_NONE ? add_request(p, place) : VS_OK;
    }
    if (event->kind == VS_EVENT_FAILED)
        return VS_OK;
    if (vs_event_names_allocation(event))
        return add_free(p, event->kind, counterpart(p, event->subject), event->stream);
    return vs_gpu_add_event(p->gpu, event->kind, event->subject, event->stream, p->error);
}

/* The pattern's blocks, and those made since, as they are after the events that were copied. */
static vs_status find_held(projector *p)
{
    uint32_t first = p->program->steps.bounds.items[p->pattern_step];
    for (const vs_event *event = p->gpu->events.items + first;
         event < p->gpu->events.items + p->gpu->events.count; event++) {
        if (vs_event_names_allocation(event))
            VS_TRY(hold(p, event->subject, event->kind));
    }
    return VS_OK;
}

static vs_status start_trace(projector *p, uint32_t end, vs_projection *projection)
{
    VS_TRY(
        vs_trace_copy_until(p->program->trace, p->program->gpu, end, &projection->trace, p->error));
    p->gpu = projection->trace->gpus.items[0];
    return find_held(p);
}

/* Repeats the pattern from its event `first` on. The new step began at the event `start`. */
static vs_status finish_trace(projector *p, uint32_t first, size_t start, vs_projection *projection)
{
    const vs_program *program = p->program;
    for (uint32_t i = first; i < program->steps.bounds.items[p->pattern_step + 1]; i++)
        VS_TRY(repeat_event(p, &program->gpu->events.items[i]));
    VS_TRY(vs_trace_finish(projection->trace, p->error));
    projection->needs = vs_demand_peak_within(p->gpu, start, p->gpu->events.count).bytes;
    return VS_OK;
}

/* The two kinds of projection */

static vs_status finish_failed_step(projector *p, vs_projection *projection)
{
    const vs_program *program = p->program;
    vs_request_list made = {0};
    uint32_t place = VS_NONE;
    bool alike = false;
    bool had_memory = read_pattern(p) && read_earlier_steps(p, &alike) && mark_fixed_sizes(p) &&
                      match_failed_step(p, &made, &place);
    free(made.items);
    if (!had_memory)
        return vs_fail_no_memory(p->error);
    if (!alike || place == VS_NONE)
        return VS_OK;

    p->requests[place].made = program->gpu->events.items[program->end].subject;
    p->requests[place].new_size = size_of(p, p->requests[place].made);
    mark_upcoming(p, place);
    projection->growth = vs_size_rest_of_step(p->requests, p->pattern.count, place + 1U);
    if (projection->growth == 0)
        return vs_fail_no_memory(p->error);
    VS_TRY(start_trace(p, program->end, projection));
    return finish_trace(p, program->lifetimes[p->pattern.items[place].allocation].born,
                        VS_LAST(&program->steps.bounds), projection);
}

/* Where the step's own work ends: a program that then ends frees its model and state too. */
static uint32_t end_of_work(const vs_program *program)
{
    const vs_event *events = program->gpu->events.items;
    uint32_t end = VS_LAST(&program->steps.bounds);
    for (uint32_t i = end; i-- > 0 && !vs_event_requests(&events[i]);) {
        vs_role role =
            vs_event_frees(&events[i]) ? program->roles[events[i].subject] : VS_ROLE_COUNT;
        if (role == VS_ROLE_PARAMETERS || role == VS_ROLE_OPTIMIZER || role == VS_ROLE_UNKNOWN ||
            role == VS_ROLE_EARLIER)
            end = i;
    }
    return end;
}

/* Gradients that the only step left are taken to be freed as the next begins. */
static vs_status add_step(projector *p, vs_projection *projection)
{
    const vs_program *program = p->program;
    bool alike;
    if (!read_pattern(p) || !read_earlier_steps(p, &alike))
        return vs_fail_no_memory(p->error);
    VS_TRY(start_trace(p, end_of_work(program), projection));
    VS_EACH (request, &p->pattern) {
        vs_role role = program->roles[request->allocation];
        if (role == VS_ROLE_TEMPORARIES || (role == VS_ROLE_GRADIENTS && !p->successors.count))
            VS_TRY(add_free(p, VS_EVENT_FREE, request->allocation,
                            program->gpu->allocations.items[request->allocation].stream));
    }
    return finish_trace(p, program->steps.bounds.items[p->pattern_step], p->gpu->events.count,
                        projection);
}

/* The first step of a recording that began mid-run may lack its start. */
static vs_status project(const vs_program *program, vs_status (*make)(projector *, vs_projection *),
                         vs_projection *projection, vs_error *error)
{
    size_t steps = vs_loop_count(&program->steps);
    *projection = (vs_projection){.growth = 1};
    if (!program->has_stacks || steps < (vs_gpu_is_complete(program->gpu) ? 1U : 2U))
        return VS_OK;
    projector p = {.program = program, .pattern_step = steps - 1, .error = error};
    vs_status status = make(&p, projection);
    free(p.pattern.items);
    free(p.requests);
    free(p.matches);
    vs_map_clear(&p.places);
    vs_map_clear(&p.successors);
    vs_map_clear(&p.held);
    if (status != VS_OK) {
        vs_trace_free(projection->trace);
        projection->trace = NULL;
    }
    return status;
}

vs_status vs_finish_failed_step(const vs_program *program, vs_projection *projection,
                                vs_error *error)
{
    return project(program, finish_failed_step, projection, error);
}

vs_status vs_add_step(const vs_program *program, vs_projection *projection, vs_error *error)
{
    return project(program, add_step, projection, error);
}
