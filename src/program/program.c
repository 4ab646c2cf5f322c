#include "program/program.h"

#include "program/demand.h"
#include "program/sites.h"

vs_status vs_program_open(vs_program *program, const vs_trace *trace, const vs_gpu *gpu,
                          vs_error *error)
{
    size_t stack_count = vs_stacks_count(&trace->stacks);
    *program = (vs_program){
        .trace = trace,
        .gpu = gpu,
        .end = (uint32_t)vs_min(gpu->final_failure, gpu->events.count),
        .floor = vs_demand_floor(gpu),
        .lifetimes = vs_zeroed(gpu->allocations.count, sizeof(vs_lifetime)),
        .site_keys = vs_zeroed(stack_count, sizeof(uint32_t)),
    };
    if (!program->lifetimes || !program->site_keys)
        return vs_fail_no_memory(error);
    for (size_t i = 0; i < stack_count; i++)
        program->site_keys[i] = VS_NONE;
    for (size_t i = 0; i < gpu->allocations.count; i++)
        program->lifetimes[i] = (vs_lifetime){VS_NONE, VS_NONE};
    for (uint32_t i = 0; i < gpu->events.count; i++) {
        const vs_event *event = &gpu->events.items[i];
        if (vs_event_requests(event)) {
            program->lifetimes[event->subject].born = i;
            program->has_stacks |= gpu->allocations.items[event->subject].stack != VS_EMPTY;
        }
        if (vs_event_frees(event) || event->kind == VS_EVENT_FAILED)
            program->lifetimes[event->subject].died = i;
    }
    program->has_stacks |= gpu->events.count == 0 && stack_count > 1;
    bool had_memory = vs_find_callers(program) && vs_find_phases(program) &&
                      vs_find_steps(program) && vs_find_passes(program) && vs_find_roles(program);
    return had_memory ? VS_OK : vs_fail_no_memory(error);
}

void vs_program_close(vs_program *program)
{
    free(program->lifetimes);
    free(program->roles);
    free(program->frame_flags);
    free(program->callers);
    free(program->site_keys);
    free(program->phases.items);
    free(program->steps.bounds.items);
    free(program->passes.bounds.items);
    *program = (vs_program){0};
}

uint32_t vs_site_key(vs_program *program, uint32_t stack)
{
    const vs_stacks *stacks = &program->trace->stacks;
    uint32_t *key = &program->site_keys[stack];
    if (*key == VS_NONE) {
        const uint32_t *frames = vs_interned_bytes(&stacks->stacks, stack);
        uint32_t level = vs_site_level(stacks, stack);
        *key = level == VS_NONE ? 0 : frames[level] + 1;
    }
    return *key;
}
