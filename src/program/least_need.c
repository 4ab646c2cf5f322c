/* A lower bound on what a failed first step needs. */
#include "program/demand.h"
#include "program/frames.h"
#include "program/projection.h"

/* What one stack of the optimizer holds at the failure. */
typedef struct holding {
    uint64_t bytes;
    uint32_t blocks;
    bool has_other_sizes; /* than those of gradients */
} holding;

typedef struct tally {
    const vs_program *program;
    uint64_t live;
    uint64_t gradients;
    vs_map gradient_sizes; /* a set */
    holding *holdings;     /* by stack */
} tally;

static bool is_live_at_failure(const vs_program *program, uint32_t allocation)
{
    const vs_lifetime *life = &program->lifetimes[allocation];
    return life->died >= program->end && (life->born == VS_NONE || life->born <= program->end);
}

static bool count_blocks(tally *all)
{
    const vs_program *program = all->program;
    const vs_gpu *gpu = program->gpu;
    for (uint32_t i = 0; i < gpu->allocations.count; i++) {
        const vs_allocation *block = &gpu->allocations.items[i];
        bool is_pending = i < gpu->initial_blocks.count && gpu->initial_blocks.items[i].pending;
        if (!is_live_at_failure(program, i) || is_pending)
            continue;
        all->live = vs_add_saturating(all->live, block->size);
        if (program->roles[i] == VS_ROLE_GRADIENTS) {
            all->gradients += block->size;
            if (!vs_map_put(&all->gradient_sizes, block->size, 1))
                return false;
        } else if (vs_caller_of(program, i)->phase == VS_PHASE_OPTIMIZER) {
            holding *own = &all->holdings[block->stack];
            own->bytes += block->size;
            own->blocks++;
            own->has_other_sizes |= vs_map_get(&all->gradient_sizes, block->size) == VS_NONE;
        }
    }
    return true;
}

/* State is made for every gradient. So are the temporaries of a `foreach` optimizer, but only for
 * one group of parameters at a time, so they are not counted ahead. */
static bool makes_state(const vs_program *program, uint32_t stack)
{
    return program->callers[stack].flags & VS_FRAME_MAKES_STATE;
}

vs_status vs_find_least_need(const vs_program *program, uint64_t *need, vs_error *error)
{
    size_t stack_count = vs_stacks_count(&program->trace->stacks);
    tally all = {program, .holdings = vs_zeroed(stack_count, sizeof *all.holdings)};
    bool had_memory = all.holdings && count_blocks(&all);
    *need = all.live;
    for (uint32_t stack = 0; had_memory && stack < stack_count; stack++) {
        const holding *own = &all.holdings[stack];
        if (own->blocks > 0 && !own->has_other_sizes && makes_state(program, stack))
            *need = vs_add_saturating(*need, vs_subtract_saturating(all.gradients, own->bytes));
    }
    free(all.holdings);
    vs_map_clear(&all.gradient_sizes);
    return had_memory ? VS_OK : vs_fail_no_memory(error);
}
