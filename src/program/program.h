/* One GPU of a trace, indexed for questions about the program that made it. All comes from stacks
 * and lifetimes; annotations help where there are any. vs_program_open runs these in order:
 *
 *   callers.c      what each stack says
 *   phases.c       the phase of each request
 *   steps.c        the completed steps of training
 *   passes.c       the passes of a loop that trains nothing
 *   roles.c        what each block is for, with workspaces.c
 */
#ifndef VS_PROGRAM_PROGRAM_H
#define VS_PROGRAM_PROGRAM_H

#include <vramsim/program.h>

#include "program/demand.h"

/* The events between which the program holds an allocation. */
typedef struct vs_lifetime {
    uint32_t born; /* VS_NONE if it was live at the start */
    uint32_t died; /* VS_NONE if it is never freed */
} vs_lifetime;

/* What a stack says of its requests. */
typedef struct vs_caller {
    uint64_t loop_key; /* a hash of its frames outside the model: equal for all of one call */
    uint32_t
        model_line; /* the frame of the outermost `forward` that is not PyTorch's, or VS_NONE */
    uint32_t flags; /* VS_FRAME_ flags, of all its frames together */
    uint32_t inner_flags; /* and of the innermost Python frame alone */
    vs_phase phase;       /* VS_PHASE_OTHER if it does not say; never VS_PHASE_EVALUATION */
} vs_caller;

/* Consecutive requests in one phase. It lasts until the next one's first event. */
typedef struct vs_phase_span {
    uint32_t first; /* events */
    uint32_t last_request;
    vs_phase phase;
    bool has_failure; /* of a request that the program needed */
    bool ends_step;
} vs_phase_span;

typedef VS_ARRAY(uint32_t) vs_bounds;

/* The completed turns of a loop. Turn i has the events from bounds[i] up to bounds[i + 1]. */
typedef struct vs_loop {
    vs_bounds bounds;
    bool is_decoding; /* each turn makes one token of a generation */
} vs_loop;

typedef struct vs_program {
    const vs_trace *trace;
    const vs_gpu *gpu;
    uint32_t end;    /* the events before the failure that ended the recording; or all of them */
    bool has_stacks; /* on some request of this GPU */
    bool has_model;  /* some stack is in a forward or a backward pass */

    vs_demand_peak floor; /* see vs_demand_floor */

    vs_lifetime *lifetimes; /* by allocation */
    uint8_t *roles;         /* by allocation: a vs_role */
    uint32_t *frame_flags;  /* by frame */
    vs_caller *callers;     /* by stack */
    uint32_t *site_keys;    /* by stack; filled in as vs_site_key asks for them */

    VS_ARRAY(vs_phase_span) phases;
    vs_loop steps;  /* of training: each ends with its optimizer */
    vs_loop passes; /* of the outermost loop after the last step, or of a program that has none */
} vs_program;

/* Close the program afterwards, whatever the status. */
vs_status vs_program_open(vs_program *program, const vs_trace *trace, const vs_gpu *gpu,
                          vs_error *error);
void vs_program_close(vs_program *program);

/* Equal for stacks that have the same site: 0 if they have none, otherwise 1 + its frame's id. */
uint32_t vs_site_key(vs_program *program, uint32_t stack);

/* The phase of the latest request up to this event. */
vs_phase vs_phase_at(const vs_program *program, uint32_t event);

vs_purpose vs_purpose_of(const vs_program *program, uint32_t allocation);

static inline size_t vs_loop_count(const vs_loop *loop)
{
    return loop->bounds.count ? loop->bounds.count - 1 : 0;
}

/* The steps of training; or in a program with none, the passes of its loop. */
static inline const vs_loop *vs_main_loop(const vs_program *program)
{
    return program->steps.bounds.count ? &program->steps : &program->passes;
}

static inline const vs_caller *vs_caller_of(const vs_program *program, uint32_t allocation)
{
    return &program->callers[program->gpu->allocations.items[allocation].stack];
}

static inline bool vs_phase_runs_model(vs_phase phase)
{
    return phase == VS_PHASE_FORWARD || phase == VS_PHASE_EVALUATION ||
           phase == VS_PHASE_GENERATION;
}

/* The parts of vs_program_open. Each is false if the host is out of memory. */
bool vs_find_callers(vs_program *program);
bool vs_find_phases(vs_program *program);
bool vs_find_steps(vs_program *program);
bool vs_find_passes(vs_program *program);
bool vs_find_roles(vs_program *program);

#endif
