#include "program/sites.h"

#include "base/arith.h"
#include "base/text.h"

static bool is_separator(char byte)
{
    return byte == '/' || byte == '\\';
}

/* What follows the folder `name` in a path, wherever it is; or NULL. */
static const char *after_folder(const char *path, const char *name)
{
    for (const char *found = strstr(path, name); found; found = strstr(found + 1, name)) {
        if ((found == path || is_separator(found[-1])) && is_separator(found[strlen(name)]))
            return found + strlen(name) + 1;
    }
    return NULL;
}

/* A folder called torch is also a common name for an environment or a project, so what lies in it
 * must look like the package. */
static bool is_in_torch_package(const char *path)
{
    static const char *const parts[] = {
        "_",           "amp",           "ao",     "autograd", "backends",  "cuda",
        "distributed", "distributions", "export", "func",     "fx",        "jit",
        "library",     "nested",        "nn",     "optim",    "overrides", "profiler",
        "random",      "serialization", "sparse", "storage",  "tensor",    "utils"};
    for (const char *rest = after_folder(path, "torch"); rest; rest = after_folder(rest, "torch")) {
        size_t prefix = (size_t)(rest - path) - strlen("torch/");
        if (prefix == 0 || (prefix > strlen("-packages") &&
                            vs_starts_with(path + prefix - strlen("-packages/"), "-packages")))
            return true;
        for (size_t i = 0; i < VS_COUNT_OF(parts); i++) {
            if (vs_starts_with(rest, parts[i]))
                return true;
        }
    }
    return false;
}

static bool is_plumbing(const char *path)
{
    return is_in_torch_package(path) || strstr(path, "torchinductor_") ||
           vs_starts_with(path, "<frozen") || vs_starts_with(path, "<eval_with_key") ||
           vs_equal(vs_base_name(path), "contextlib.py");
}

static bool is_native(const char *path)
{
    static const char *const suffixes[] = {".c",   ".cc", ".cpp", ".cu", ".h",
                                           ".hpp", ".so", ".S",   ".o"};
    for (size_t i = 0; i < VS_COUNT_OF(suffixes); i++) {
        if (vs_ends_with(path, suffixes[i]))
            return true;
    }
    return *path == '\0' || vs_equal(path, "??") || strstr(path, ".so.");
}

/* The frames of PyTorch's C++ stacks, from the unwinder up to the threads of the autograd engine.
 */
static bool is_native_plumbing(const char *function, const char *path)
{
    return *path == '\0' || vs_equal(path, "??") || strstr(function, "torch::") ||
           strstr(function, "c10::") || strstr(function, "at::") || strstr(function, "std::") ||
           strstr(function, "thread") || strstr(function, "clone");
}

/* Higher is a better site; 0 is none. */
static int merit(const vs_stacks *stacks, const vs_frame *frame)
{
    const char *path = vs_stacks_string(stacks, frame->file);
    const char *function = vs_stacks_string(stacks, frame->function);
    if (!is_native(path))
        return is_plumbing(path) ? 3 : 4;
    if (strstr(function, "Backward") && strstr(function, "::apply"))
        return 2;
    return !is_native_plumbing(function, path);
}

uint32_t vs_site_level(const vs_stacks *stacks, uint32_t stack)
{
    const int best_possible = 4;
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
    if (level != VS_NONE)
        return copy_line(stacks, vs_stacks_frame(stacks, stack, level), &site->place);
    return vs_site_named(vs_stacks_count(stacks) > 1 ? "code with no stack, such as backward"
                                                     : "unknown code (no stacks recorded)",
                         site);
}

static void clear_line(vs_code_line *line)
{
    free(line->file);
    free(line->function);
}

void vs_site_clear(vs_site *site)
{
    clear_line(&site->place);
    for (size_t level = 0; level < site->depth; level++)
        clear_line(&site->stack[level]);
    free(site->stack);
    *site = (vs_site){0};
}
