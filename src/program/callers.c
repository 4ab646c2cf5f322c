/* What each stack says about the phase of its requests. */
#include "base/arith.h"
#include "base/text.h"
#include "program/frames.h"
#include "program/program.h"

typedef struct stack_view {
    const vs_program *program;
    const uint32_t *frames; /* innermost first */
    size_t depth;
} stack_view;

static uint32_t flags_at(const stack_view *stack, size_t level)
{
    return stack->program->frame_flags[stack->frames[level]];
}

/* Backward runs on autograd's own thread. It has no Python frames, or starts in one of PyTorch's
 * hooks, whereas the program's threads start in a script or in Python's library. */
static bool is_autograd_thread(const stack_view *stack)
{
    const vs_stacks *stacks = &stack->program->trace->stacks;
    for (size_t level = stack->depth; level-- > 0;) {
        uint32_t flags = flags_at(stack, level);
        if (flags & VS_FRAME_NATIVE)
            continue;
        const vs_frame *root = vs_interned_bytes(&stacks->frames, stack->frames[level]);
        const char *path = vs_stacks_string(stacks, root->file);
        return flags & VS_FRAME_TORCH && !(flags & (VS_FRAME_FORWARD | VS_FRAME_OPTIMIZER)) &&
               (strstr(path, "autograd") || strstr(path, "checkpoint") || strstr(path, "fsdp") ||
                strstr(path, "hooks") || strstr(path, "parallel") || strstr(path, "_tensor"));
    }
    return stack->depth == 0;
}

/* A user's own function called `generate` often builds the model too. */
static bool generates(const stack_view *stack, uint32_t all_flags)
{
    bool makes_model =
        all_flags & (VS_FRAME_MAKES_MODEL | VS_FRAME_LOADS) && !(all_flags & VS_FRAME_FORWARD);
    for (size_t level = 0; level < stack->depth; level++) {
        uint32_t flags = flags_at(stack, level);
        if (flags & VS_FRAME_GENERATION && (flags & VS_FRAME_NOT_USER || !makes_model))
            return true;
    }
    return false;
}

/* The innermost sign decides, as Lightning and L-BFGS run the model inside the optimizer's step. */
static vs_phase phase_by_frames(const stack_view *stack, uint32_t all_flags)
{
    if (all_flags & VS_FRAME_BACKWARD || is_autograd_thread(stack))
        return VS_PHASE_BACKWARD;
    if (generates(stack, all_flags))
        return VS_PHASE_GENERATION;
    bool is_setup = false;
    for (size_t level = 0; level < stack->depth; level++) {
        uint32_t flags = flags_at(stack, level);
        if (flags & (VS_FRAME_FORWARD | VS_FRAME_CLOSURE))
            return VS_PHASE_FORWARD;
        is_setup |= (flags & (VS_FRAME_MAKES_MODEL | VS_FRAME_LOADS)) != 0;
        if (flags & VS_FRAME_OPTIMIZER && !(all_flags & (VS_FRAME_MAKES_MODEL | VS_FRAME_LOADS)))
            return VS_PHASE_OPTIMIZER;
    }
    return is_setup && !(all_flags & VS_FRAME_DATA) ? VS_PHASE_SETUP : VS_PHASE_OTHER;
}

static vs_caller read_stack(const stack_view *stack)
{
    vs_caller caller = {.loop_key = 1, .model_line = VS_NONE};
    bool in_model = false;
    for (size_t level = stack->depth; level-- > 0;) {
        uint32_t flags = flags_at(stack, level);
        caller.flags |= flags;
        caller.inner_flags = flags & VS_FRAME_NATIVE ? caller.inner_flags : flags;
        in_model |= (flags & VS_FRAME_FORWARD) != 0;
        if (flags & (VS_FRAME_NATIVE | VS_FRAME_TORCH))
            continue;
        if (!in_model)
            caller.loop_key = vs_mix(caller.loop_key, stack->frames[level] + UINT64_C(1));
        else if (caller.model_line == VS_NONE && flags & VS_FRAME_FORWARD)
            caller.model_line = stack->frames[level];
    }
    caller.phase =
        stack->program->has_stacks ? phase_by_frames(stack, caller.flags) : VS_PHASE_UNKNOWN;
    return caller;
}

/* A trace that was written by hand may leave out some stacks, and has no backward for that. */
static bool runs_a_model(const vs_program *program)
{
    for (size_t stack = 0; stack < vs_stacks_count(&program->trace->stacks); stack++) {
        if (vs_phase_runs_model(program->callers[stack].phase) ||
            (stack != VS_EMPTY && program->callers[stack].phase == VS_PHASE_BACKWARD))
            return true;
    }
    return false;
}

bool vs_find_callers(vs_program *program)
{
    const vs_stacks *stacks = &program->trace->stacks;
    program->frame_flags = vs_find_frame_flags(stacks);
    program->callers = vs_zeroed(vs_stacks_count(stacks), sizeof *program->callers);
    if (!program->frame_flags || !program->callers)
        return false;
    for (uint32_t id = 0; id < vs_stacks_count(stacks); id++) {
        stack_view stack = {program, vs_interned_bytes(&stacks->stacks, id),
                            vs_stacks_depth(stacks, id)};
        program->callers[id] = read_stack(&stack);
    }
    program->has_model = runs_a_model(program);
    if (program->has_stacks && !program->has_model)
        program->callers[VS_EMPTY].phase = VS_PHASE_OTHER;
    return true;
}
