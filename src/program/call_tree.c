#include "program/call_tree.h"

#include "base/text.h"
#include "program/frames.h"
#include "program/sites.h"

/* Keys that no stack has. */
#define KEY_BEFORE_RECORDING (VS_NONE - 1)
#define KEY_BACKWARD (VS_NONE - 2)

uint32_t vs_stack_key(const vs_program *program, uint32_t allocation)
{
    uint32_t stack = program->gpu->allocations.items[allocation].stack;
    uint32_t born = program->lifetimes[allocation].born;
    if (stack != VS_EMPTY)
        return stack;
    if (born == VS_NONE)
        return KEY_BEFORE_RECORDING;
    return vs_phase_at(program, born) == VS_PHASE_BACKWARD ? KEY_BACKWARD : VS_EMPTY;
}

/* Each of the functions that add gives NULL or VS_NONE if the host is out of memory. */

static char *add_text(vs_call_tree *tree, const char *text)
{
    char *copy = strdup(text);
    if (copy && VS_PUSH(&tree->texts, copy))
        return copy;
    free(copy);
    return NULL;
}

static char *add_string(vs_tree_builder *builder, uint32_t string)
{
    uint32_t known = vs_map_get(&builder->texts, string);
    if (known != VS_NONE)
        return builder->tree->texts.items[known];
    const char *text = vs_stacks_string(&builder->program->trace->stacks, string);
    if (!vs_map_put(&builder->texts, string, (uint32_t)builder->tree->texts.count))
        return NULL;
    return add_text(builder->tree, vs_equal(text, "??") ? "" : text);
}

static vs_code_owner owner_of(uint32_t flags)
{
    if (flags & VS_FRAME_NATIVE)
        return VS_OWNER_NATIVE;
    if (flags & VS_FRAME_TORCH)
        return VS_OWNER_TORCH;
    return flags & VS_FRAME_LIBRARY ? VS_OWNER_LIBRARY : VS_OWNER_USER;
}

static uint32_t add_frame(vs_tree_builder *builder, uint32_t id)
{
    uint32_t index = vs_map_get(&builder->frames, id);
    if (index != VS_NONE)
        return index;
    const vs_frame *frame = vs_interned_bytes(&builder->program->trace->stacks.frames, id);
    uint32_t flags = builder->program->frame_flags[id];
    char *file = add_string(builder, frame->file);
    char *function = file ? add_string(builder, frame->function) : NULL;
    if (!function)
        return VS_NONE;
    vs_call_frame added = {
        {file, function, frame->line}, owner_of(flags), vs_frame_is_glue(function, flags)};
    index = (uint32_t)builder->tree->frames.count;
    bool ok = VS_PUSH(&builder->tree->frames, added) && vs_map_put(&builder->frames, id, index);
    return ok ? index : VS_NONE;
}

static uint32_t add_node(vs_tree_builder *builder, vs_call_node node)
{
    uint64_t key = (uint64_t)node.caller << 32 | node.frame;
    uint32_t index = node.frame == VS_NONE ? VS_NONE : vs_map_get(&builder->nodes, key);
    if (index != VS_NONE || node.frame == VS_NONE)
        return index;
    index = (uint32_t)builder->tree->nodes.count;
    bool ok = VS_PUSH(&builder->tree->nodes, node) && vs_map_put(&builder->nodes, key, index);
    return ok ? index : VS_NONE;
}

static uint32_t add_frames(vs_tree_builder *builder, uint32_t stack)
{
    const vs_stacks *stacks = &builder->program->trace->stacks;
    const uint32_t *frames = vs_interned_bytes(&stacks->stacks, stack);
    uint32_t node = VS_NO_CALLER;
    for (size_t level = vs_stacks_depth(stacks, stack); level-- > 0;) {
        node = add_node(builder, (vs_call_node){add_frame(builder, frames[level]), node});
        if (node == VS_NONE)
            break;
    }
    return node;
}

uint32_t vs_tree_add_named(vs_call_tree *tree, const char *name)
{
    vs_call_frame frame = {{add_text(tree, ""), add_text(tree, name), 0}, VS_OWNER_NONE};
    bool ok = frame.place.file && frame.place.function && VS_PUSH(&tree->frames, frame) &&
              VS_PUSH(&tree->nodes, (vs_call_node){(uint32_t)tree->frames.count - 1, VS_NO_CALLER});
    return ok ? (uint32_t)tree->nodes.count - 1 : VS_NONE;
}

uint32_t vs_tree_add_stack(vs_tree_builder *builder, uint32_t allocation)
{
    const vs_stacks *stacks = &builder->program->trace->stacks;
    uint32_t key = vs_stack_key(builder->program, allocation);
    uint32_t node = vs_map_get(&builder->stacks, key);
    if (node != VS_NONE)
        return node;
    if (key == KEY_BACKWARD)
        node = vs_tree_add_named(builder->tree, "backward (no stack)");
    else if (key == KEY_BEFORE_RECORDING || key == VS_EMPTY)
        node = vs_tree_add_named(builder->tree, vs_stackless_name(stacks, key != VS_EMPTY));
    else
        node = add_frames(builder, key);
    return node != VS_NONE && vs_map_put(&builder->stacks, key, node) ? node : VS_NONE;
}

void vs_tree_builder_clear(vs_tree_builder *builder)
{
    vs_map_clear(&builder->texts);
    vs_map_clear(&builder->frames);
    vs_map_clear(&builder->nodes);
    vs_map_clear(&builder->stacks);
}

void vs_call_tree_clear(vs_call_tree *tree)
{
    VS_EACH (text, &tree->texts)
        free(*text);
    free(tree->texts.items);
    free(tree->frames.items);
    free(tree->nodes.items);
    *tree = (vs_call_tree){0};
}
