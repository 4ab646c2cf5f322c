/* fused-optimizer. PyTorch's other implementations of a step work on whole tensors, and make
 * temporaries as large as the parameters. The fused one is a single kernel, and makes none. */
#include "base/arith.h"
#include "base/text.h"
#include "program/frames.h"
#include "remedy/edits.h"

typedef enum implementation {
    NO_UPDATE, /* such as clipping gradients, or making the state */
    CAN_BE_FUSED,
    CANNOT_BE_FUSED
} implementation;

/* What follows the prefix in the name of a function that updates parameters, or NULL. */
static const char *algorithm_of(const char *function)
{
    static const char *const prefixes[] = {"_multi_tensor_", "_single_tensor_"};
    for (size_t i = 0; i < VS_COUNT_OF(prefixes); i++) {
        if (vs_starts_with(function, prefixes[i]))
            return function + strlen(prefixes[i]);
    }
    return NULL;
}

/* The update of an optimizer from another package is in a `step` that is not PyTorch's. */
static implementation implementation_of(const vs_program *program, uint32_t allocation)
{
    if (program->roles[allocation] != VS_ROLE_TEMPORARIES ||
        vs_caller_of(program, allocation)->phase != VS_PHASE_OPTIMIZER ||
        vs_caller_of(program, allocation)->flags & VS_FRAME_MAKES_STATE)
        return NO_UPDATE;
    const vs_stacks *stacks = &program->trace->stacks;
    uint32_t stack = program->gpu->allocations.items[allocation].stack;
    for (size_t level = 0; level < vs_stacks_depth(stacks, stack); level++) {
        const vs_frame *frame = vs_stacks_frame(stacks, stack, level);
        const char *name = algorithm_of(vs_stacks_string(stacks, frame->function));
        if (name)
            return vs_equal(name, "adam") || vs_equal(name, "adamw") || vs_equal(name, "sgd")
                       ? CAN_BE_FUSED
                       : CANNOT_BE_FUSED;
    }
    return vs_caller_of(program, allocation)->inner_flags & VS_FRAME_TORCH ? NO_UPDATE
                                                                           : CANNOT_BE_FUSED;
}

vs_obstacle vs_check_fused_optimizer(const vs_edit_target *target)
{
    const vs_program *program = target->program;
    if (!program->has_stacks)
        return vs_cannot_tell(VS_NO_STACKS);
    bool has_other = false;
    for (uint32_t i = 0; i < program->gpu->allocations.count; i++) {
        implementation found = implementation_of(program, i);
        if (found == CAN_BE_FUSED)
            return vs_applies();
        has_other |= found == CANNOT_BE_FUSED;
    }
    if (has_other)
        return vs_cannot_tell("its optimizer is not PyTorch's Adam, AdamW or SGD");
    if (vs_loop_count(&program->steps) > 0)
        return vs_changes_nothing("its optimizer makes no temporaries, so it may be fused already");
    return vs_changes_nothing(program->gpu->final_failure != VS_NONE
                                  ? "it ends before an optimizer updates anything"
                                  : "it has no optimizer step");
}

void vs_fuse_optimizer(vs_edit_target *target)
{
    const vs_program *program = target->program;
    for (uint32_t i = 0; i < program->gpu->allocations.count; i++) {
        if (implementation_of(program, i) == CAN_BE_FUSED)
            target->editor.allocations.items[i].allocation.size = 0;
    }
}
