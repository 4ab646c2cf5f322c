#include "trace/stacks.h"

#include "base/home.h"
#include "base/text.h"

bool vs_stacks_init(vs_stacks *stacks)
{
    *stacks = (vs_stacks){0};
    return vs_stacks_add_string(stacks, "", 0) == VS_EMPTY &&
           vs_stacks_add_stack(stacks, NULL, 0) == VS_EMPTY;
}

void vs_stacks_clear(vs_stacks *stacks)
{
    vs_interner_clear(&stacks->strings);
    vs_interner_clear(&stacks->frames);
    vs_interner_clear(&stacks->stacks);
}

uint32_t vs_stacks_add_string(vs_stacks *stacks, const char *text, size_t size)
{
    uint32_t id = vs_intern_find(&stacks->strings, text, size);
    if (id != VS_NONE)
        return id;
    vs_buffer valid = {0};
    vs_append_utf8(&valid, text, size);
    if (!valid.failed && valid.count > 0 && stacks->shortens_homes) {
        vs_shorten_homes(valid.items, NULL);
        valid.count = strlen(valid.items);
    }
    if (!valid.failed)
        id = vs_intern(&stacks->strings, valid.items, valid.count);
    vs_buffer_clear(&valid);
    return id;
}

uint32_t vs_stacks_add_frame(vs_stacks *stacks, vs_frame frame)
{
    if (frame.file == VS_NONE || frame.function == VS_NONE)
        return VS_NONE;
    return vs_intern(&stacks->frames, &frame, sizeof frame);
}

uint32_t vs_stacks_add_stack(vs_stacks *stacks, const uint32_t *frames, size_t depth)
{
    return vs_intern(&stacks->stacks, frames, depth * sizeof *frames);
}

uint32_t vs_copy_string(vs_stack_copier *copier, uint32_t string)
{
    uint32_t copy = vs_map_get(&copier->copied_strings, string);
    if (copy != VS_NONE)
        return copy;
    const char *text = vs_stacks_string(copier->from, string);
    copy = vs_stacks_add_string(copier->to, text, strlen(text));
    return copy != VS_NONE && vs_map_put(&copier->copied_strings, string, copy) ? copy : VS_NONE;
}

static bool copy_frames(vs_stack_copier *copier, uint32_t stack, uint32_t *frames, size_t depth)
{
    for (size_t level = 0; level < depth; level++) {
        vs_frame frame = *vs_stacks_frame(copier->from, stack, level);
        frame.file = vs_copy_string(copier, frame.file);
        frame.function = vs_copy_string(copier, frame.function);
        frames[level] = vs_stacks_add_frame(copier->to, frame);
        if (frames[level] == VS_NONE)
            return false;
    }
    return true;
}

uint32_t vs_copy_stack(vs_stack_copier *copier, uint32_t stack)
{
    uint32_t copy = vs_map_get(&copier->copied, stack);
    if (copy != VS_NONE)
        return copy;
    size_t depth = vs_stacks_depth(copier->from, stack);
    uint32_t *frames = vs_zeroed(depth, sizeof *frames);
    if (frames && copy_frames(copier, stack, frames, depth))
        copy = vs_stacks_add_stack(copier->to, frames, depth);
    free(frames);
    return copy != VS_NONE && vs_map_put(&copier->copied, stack, copy) ? copy : VS_NONE;
}

void vs_stack_copier_clear(vs_stack_copier *copier)
{
    vs_map_clear(&copier->copied);
    vs_map_clear(&copier->copied_strings);
}
