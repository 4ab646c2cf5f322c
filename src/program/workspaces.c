/* Tells the workspaces of cuBLAS and cuDNN from tensors.
 *
 * A C++ stack names them. A Python stack does not, but one operator makes all its requests under
 * one stack, its outputs first and its workspaces last. cuBLAS then keeps its workspace for good,
 * and cuDNN frees its own before the operator returns.
 */
#include "base/arith.h"
#include "base/text.h"
#include "program/frames.h"
#include "program/program.h"

#define HOPPER_CUBLAS_WORKSPACE (32 * VS_MIB)
#define OLDER_CUBLAS_WORKSPACE UINT64_C(8519680)
#define CUBLASLT_WORKSPACE VS_MIB
#define SMALLEST_CUDNN_WORKSPACE VS_MIB /* that is worth naming */

/* Whether the event just before the allocation's own is a request under the same stack. */
static bool follows_in_call(const vs_program *program, uint32_t allocation)
{
    if (allocation == 0 || allocation >= program->gpu->allocations.count)
        return false;
    const vs_allocation *own = &program->gpu->allocations.items[allocation];
    const vs_lifetime *life = &program->lifetimes[allocation];
    return life[-1].born != VS_NONE && life[-1].born + 1 == life->born &&
           own[-1].stack == own->stack;
}

/* Lightning clears the workspaces after its last step. */
static bool is_kept(const vs_program *program, uint32_t allocation, uint64_t size)
{
    const vs_lifetime *life = &program->lifetimes[allocation];
    const vs_bounds *steps = &program->steps.bounds;
    bool outlives_steps =
        steps->count > 2 && life->born < steps->items[1] && life->died >= VS_LAST(steps);
    return program->gpu->allocations.items[allocation].size == size &&
           (life->died == VS_NONE || outlives_steps);
}

/* 32 MiB is also a common size for a tensor, so such a block must follow a passing output.
 * Compiled code makes the output on a line of its own, and keeps no tensor for good. */
static bool looks_like_hopper_workspace(const vs_program *program, uint32_t allocation)
{
    return is_kept(program, allocation, HOPPER_CUBLAS_WORKSPACE) &&
           (vs_caller_of(program, allocation)->inner_flags & VS_FRAME_COMPILED ||
            (follows_in_call(program, allocation) &&
             program->lifetimes[allocation - 1].died != VS_NONE));
}

/* Each stream has one for the program's thread, and one for autograd's. */
static bool is_first_of_its_thread(const vs_program *program, uint32_t allocation)
{
    const vs_allocation *all = program->gpu->allocations.items;
    for (uint32_t earlier = allocation; earlier-- > 0;) {
        if (looks_like_hopper_workspace(program, earlier) &&
            all[earlier].stream == all[allocation].stream &&
            (vs_caller_of(program, earlier)->phase == VS_PHASE_BACKWARD) ==
                (vs_caller_of(program, allocation)->phase == VS_PHASE_BACKWARD))
            return false;
    }
    return true;
}

static bool is_cublas_workspace(const vs_program *program, uint32_t allocation)
{
    bool has_stacks = vs_stacks_count(&program->trace->stacks) > 1;
    return is_kept(program, allocation, OLDER_CUBLAS_WORKSPACE) ||
           (has_stacks && looks_like_hopper_workspace(program, allocation) &&
            is_first_of_its_thread(program, allocation));
}

static bool is_cublaslt_workspace(const vs_program *program, uint32_t allocation)
{
    return is_kept(program, allocation, CUBLASLT_WORKSPACE) &&
           follows_in_call(program, allocation) && is_cublas_workspace(program, allocation - 1);
}

/* The file of the innermost Python frame; "" if there is none. */
static const char *python_file(const vs_stacks *stacks, uint32_t stack)
{
    for (size_t level = 0; level < vs_stacks_depth(stacks, stack); level++) {
        const char *path = vs_stacks_string(stacks, vs_stacks_frame(stacks, stack, level)->file);
        if (vs_ends_with(path, ".py"))
            return path;
    }
    return "";
}

/* How many of an operator's last requests are cuDNN's own: a recurrent layer has a reserve too. */
static uint32_t cudnn_requests(const vs_stacks *stacks, uint32_t stack)
{
    const char *path = python_file(stacks, stack);
    if (!strstr(path, "torch") || !strstr(path, "modules"))
        return 0;
    const char *name = vs_base_name(path);
    return vs_equal(name, "conv.py") ? 1 : vs_equal(name, "rnn.py") ? 2 : 0;
}

static bool is_cudnn_workspace(const vs_program *program, uint32_t allocation)
{
    const vs_allocation *own = &program->gpu->allocations.items[allocation];
    if (own->size < SMALLEST_CUDNN_WORKSPACE || !follows_in_call(program, allocation))
        return false;
    uint32_t count = cudnn_requests(&program->trace->stacks, own->stack);
    uint32_t last = allocation;
    while (last - allocation < count && follows_in_call(program, last + 1))
        last++;
    return last - allocation < count &&
           program->lifetimes[allocation].died <= program->lifetimes[last].born + count;
}

/* It is the request after the workspace, and under autograd it outlives the call. */
static bool is_cudnn_reserve(const vs_program *program, uint32_t allocation)
{
    return follows_in_call(program, allocation) && is_cudnn_workspace(program, allocation - 1) &&
           program->gpu->allocations.items[allocation].size >= SMALLEST_CUDNN_WORKSPACE;
}

vs_purpose vs_purpose_of(const vs_program *program, uint32_t allocation)
{
    if (is_cublas_workspace(program, allocation) || is_cublaslt_workspace(program, allocation))
        return VS_PURPOSE_CUBLAS_WORKSPACE;
    uint32_t born = program->lifetimes[allocation].born;
    if ((born != VS_NONE && program->gpu->events.items[born].mode == VS_MODE_OPTIONAL) ||
        is_cudnn_workspace(program, allocation))
        return VS_PURPOSE_CUDNN_WORKSPACE;
    if (is_cudnn_reserve(program, allocation))
        return VS_PURPOSE_CUDNN_RESERVE;
    uint32_t flags = vs_caller_of(program, allocation)->flags;
    if (flags & VS_FRAME_CUBLAS_WORKSPACE)
        return VS_PURPOSE_CUBLAS_WORKSPACE;
    return flags & VS_FRAME_CUDNN_WORKSPACE ? VS_PURPOSE_CUDNN_WORKSPACE : VS_PURPOSE_TENSOR;
}
