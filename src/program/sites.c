#include "program/sites.h"

#include "base/arith.h"
#include "base/text.h"
#include "program/frames.h"

/* The frames of PyTorch's C++ stacks, from the unwinder up to the threads of the autograd engine.
 */
static bool is_native_plumbing(const char *function, const char *path)
{
    return *path == '\0' || vs_equal(path, "??") || strstr(function, "torch::") ||
           strstr(function, "c10::") || strstr(function, "at::") || strstr(function, "std::") ||
           strstr(function, "thread") || strstr(function, "clone");
}

static bool is_backward_operator(const char *function)
{
    return strstr(function, "Backward") && strstr(function, "::apply");
}

/* Higher is a better site; 0 is none. */
static int merit(const vs_stacks *stacks, const vs_frame *frame)
{
    const char *path = vs_stacks_string(stacks, frame->file);
    const char *function = vs_stacks_string(stacks, frame->function);
    uint32_t flags = vs_file_flags(path);
    if (flags & VS_FRAME_TORCH)
        return vs_frame_is_glue(function, flags) ? 3 : 4;
    if (!(flags & VS_FRAME_NATIVE))
        return 5;
    if (is_backward_operator(function))
        return 2;
    return !is_native_plumbing(function, path);
}

uint32_t vs_site_level(const vs_stacks *stacks, uint32_t stack)
{
    const int best_possible = 5;
    uint32_t best = VS_NONE;
    int best_merit = 0;
    for (uint32_t level = 0; level < vs_stacks_depth(stacks, stack) && best_merit < best_possible;
         level++) {
        int own = merit(stacks, vs_stacks_frame(stacks, stack, level));
        best = own > best_merit ? level : best;
        best_merit = own > best_merit ? own : best_merit;
    }
    return best;
}

uint32_t vs_user_level(const vs_stacks *stacks, uint32_t stack)
{
    for (uint32_t level = 0; level < vs_stacks_depth(stacks, stack); level++) {
        const char *path = vs_stacks_string(stacks, vs_stacks_frame(stacks, stack, level)->file);
        if (!(vs_file_flags(path) & VS_FRAME_NOT_USER))
            return level;
    }
    return VS_NONE;
}

bool vs_frame_is_glue(const char *function, uint32_t flags)
{
    static const char *const names[] = {
        "_call_impl", "_wrapped_call_impl", "_use_grad", "inner", "<lambda>",
        "_fn",        "__torch_function__"};
    if (flags & VS_FRAME_NATIVE)
        return !is_backward_operator(function);
    bool passes_on = vs_starts_with(function, "decorate_") || strstr(function, "wrapper") ||
                     vs_starts_with(function, "wrapped");
    for (size_t i = 0; i < VS_COUNT_OF(names); i++)
        passes_on |= vs_equal(function, names[i]);
    return passes_on && (flags & VS_FRAME_NOT_USER);
}

const char *vs_stackless_name(const vs_stacks *stacks, bool predates_recording)
{
    if (predates_recording)
        return "code from before the recording";
    return vs_stacks_count(stacks) > 1 ? "code with no stack, such as backward"
                                       : "unknown code (no stacks recorded)";
}

static bool copy_line(const vs_stacks *stacks, const vs_frame *frame, vs_code_line *line)
{
    const char *path = vs_stacks_string(stacks, frame->file);
    line->file = strdup(vs_equal(path, "??") ? "" : path);
    line->function = strdup(vs_stacks_string(stacks, frame->function));
    line->line = frame->line;
    return line->file && line->function;
}

bool vs_site_named(const char *description, vs_site *site)
{
    site->place = (vs_code_line){strdup(""), strdup(description), 0};
    return site->place.file && site->place.function;
}

bool vs_site_of_stack(const vs_stacks *stacks, uint32_t stack, bool with_stack, vs_site *site)
{
    size_t depth = with_stack ? vs_stacks_depth(stacks, stack) : 0;
    site->stack = depth ? calloc(depth, sizeof *site->stack) : NULL;
    while (site->stack && site->depth < depth) {
        size_t level = site->depth++;
        if (!copy_line(stacks, vs_stacks_frame(stacks, stack, level), &site->stack[level]))
            return false;
    }
    uint32_t level = vs_site_level(stacks, stack);
    if (site->depth < depth)
        return false;
    if (level == VS_NONE)
        return vs_site_named(vs_stackless_name(stacks, false), site);
    uint32_t user = vs_user_level(stacks, stack);
    return copy_line(stacks, vs_stacks_frame(stacks, stack, level), &site->place) &&
           (user == VS_NONE || user == level ||
            copy_line(stacks, vs_stacks_frame(stacks, stack, user), &site->called_from));
}

void vs_code_line_clear(vs_code_line *line)
{
    free(line->file);
    free(line->function);
    *line = (vs_code_line){0};
}

void vs_site_clear(vs_site *site)
{
    vs_code_line_clear(&site->place);
    vs_code_line_clear(&site->called_from);
    for (size_t level = 0; level < site->depth; level++)
        vs_code_line_clear(&site->stack[level]);
    free(site->stack);
    *site = (vs_site){0};
}
