#include "program/program.h"

#include "program/demand.h"
#include "program/sites.h"

vs_status vs_program_open(vs_program *program, const vs_trace *trace, const vs_gpu *gpu,
                          vs_error *error)
{
    size_t stack_count = vs_stacks_count(&trace->stacks);
    *program = (vs_program){trace, gpu, vs_zeroed(gpu->allocations.count, sizeof(vs_lifetime)),
                            vs_zeroed(stack_count, sizeof(uint32_t))};
    if (!program->lifetimes || !program->site_keys)
        return vs_fail_no_memory(error);
    for (size_t i = 0; i < stack_count; i++)
        program->site_keys[i] = VS_NONE;
    for (size_t i = 0; i < gpu->allocations.count; i++)
        program->lifetimes[i] = (vs_lifetime){VS_NONE, VS_NONE};
    for (uint32_t i = 0; i < gpu->events.count; i++) {
        const vs_event *event = &gpu->events.items[i];
        if (event->kind == VS_EVENT_ALLOCATE || event->kind == VS_EVENT_FAILED)
            program->lifetimes[event->subject].born = i;
        if (vs_event_frees(event) || event->kind == VS_EVENT_FAILED)
            program->lifetimes[event->subject].died = i;
    }
    return VS_OK;
}

void vs_program_close(vs_program *program)
{
    free(program->lifetimes);
    free(program->site_keys);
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
