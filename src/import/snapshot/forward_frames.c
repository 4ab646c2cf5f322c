/* `forward_frames`. Under torch.autograd.detect_anomaly() a request in backward names the forward
 * call that it belongs to, as Python prints a traceback: one string a frame, outermost first. */
#include "base/arith.h"
#include "base/text.h"
#include "import/snapshot/values.h"

#define BEFORE_FILE "  File \""
#define BEFORE_LINE "\", line "
#define BEFORE_FUNCTION ", in "

bool vs_is_traceback_line(const vs_snapshot *snapshot, vs_value value)
{
    return vs_starts_with(vs_snapshot_text(snapshot, value, ""), BEFORE_FILE);
}

/* The function is renamed, so that gradients are not added to the forward call's own tensors. */
static uint32_t parse_frame(vs_stacks *stacks, const char *text)
{
    const char *file = text + strlen(BEFORE_FILE);
    const char *file_end = strstr(file, BEFORE_LINE);
    const char *line = file_end ? file_end + strlen(BEFORE_LINE) : "";
    const char *function = strstr(line, BEFORE_FUNCTION);
    function = function ? function + strlen(BEFORE_FUNCTION) : "";

    vs_frame frame = {.line = (uint32_t)vs_min(strtoull(line, NULL, 10), UINT32_MAX)};
    char *name = vs_format("backward of %.*s", (int)strcspn(function, "\n"), function);
    char *path = strndup(file, file_end ? (size_t)(file_end - file) : strcspn(file, "\"\n"));
    frame.file = path ? vs_stacks_add_string(stacks, path, strlen(path)) : VS_NONE;
    frame.function = name ? vs_stacks_add_string(stacks, name, strlen(name)) : VS_NONE;
    free(name);
    free(path);
    return vs_stacks_add_frame(stacks, frame);
}

uint32_t vs_traceback_frame(vs_snapshot *snapshot, vs_value line)
{
    uint32_t frame = vs_map_get(&snapshot->frames_by_line, line.id);
    if (frame != VS_NONE)
        return frame;
    frame = parse_frame(&snapshot->stacks, vs_snapshot_text(snapshot, line, ""));
    return frame != VS_NONE && vs_map_put(&snapshot->frames_by_line, line.id, frame) ? frame
                                                                                     : VS_NONE;
}

uint32_t vs_snapshot_stack(vs_snapshot *snapshot, vs_value frames, vs_value forward_frames)
{
    vs_stacks *stacks = &snapshot->stacks;
    uint32_t own = frames.tag == VS_VALUE_STACK ? (uint32_t)frames.id : VS_EMPTY;
    if (forward_frames.tag != VS_VALUE_STACK)
        return own;
    size_t depth = vs_stacks_depth(stacks, own);
    size_t more =
        vs_min(vs_stacks_depth(stacks, (uint32_t)forward_frames.id), VS_STACK_LIMIT - depth);
    if (!VS_RESERVE(&snapshot->frames, depth + more))
        return VS_NONE;
    uint32_t *joined = snapshot->frames.items;
    const uint32_t *inner = vs_interned_bytes(&stacks->stacks, own);
    const uint32_t *outer = vs_interned_bytes(&stacks->stacks, (uint32_t)forward_frames.id);
    for (size_t level = 0; level < depth + more; level++)
        joined[level] = level < depth ? inner[level] : outer[depth + more - 1 - level];
    return vs_stacks_add_stack(stacks, joined, depth + more);
}
