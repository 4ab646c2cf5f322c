/* recompute: torch.utils.checkpoint around each layer. The layer keeps its inputs and nothing else,
 * and makes its requests again as its part of backward begins. */
#include "base/arith.h"
#include "program/demand.h"
#include "remedy/edits.h"

enum {
    LEAST_RESULT_SHARE = 64 /* of a weight; a smaller last result is a statistic */
};

typedef struct recomputer {
    const vs_program *program;
    vs_editor *editor;
    const vs_training_pass *pass;
    vs_map parameters; /* how many there are of each size */
    vs_map cast;       /* and how many of those this pass has cast */
} recomputer;

vs_obstacle vs_check_recompute(const vs_edit_target *target)
{
    if (!target->program->has_stacks)
        return vs_cannot_tell(VS_NO_STACKS);
    if (target->layers.passes.count == 0)
        return vs_changes_nothing("it has no forward pass that a backward pass follows");
    const char *obstacle = vs_layers_obstacle(target->program, &target->layers);
    if (obstacle)
        return vs_cannot_tell(obstacle);
    VS_EACH (layer, &target->layers.layers) {
        if (!layer->is_checkpointed)
            return vs_applies();
    }
    return vs_changes_nothing("its layers are checkpointed already");
}

static uint32_t count_of(const vs_map *counts, uint64_t size)
{
    uint32_t count = vs_map_get(counts, size);
    return count == VS_NONE ? 0 : count;
}

static void count_one(vs_editor *editor, vs_map *counts, uint64_t size)
{
    editor->failed |= !vs_map_put(counts, size, count_of(counts, size) + 1);
}

/* Autocast keeps its half-size copy of each weight until the forward pass ends, checkpointed or
 * not. An operator casts its weights before it makes its result. */
static bool take_as_cast_weight(recomputer *r, uint32_t allocation)
{
    const vs_allocation *all = r->program->gpu->allocations.items;
    uint64_t size = 2 * all[allocation].size;
    if (count_of(&r->cast, size) >= count_of(&r->parameters, size))
        return false;
    for (uint32_t i = allocation; vs_operator_goes_on(r->program, i); i++) {
        if (r->program->roles[i + 1] != VS_ROLE_WORKSPACES &&
            all[i + 1].size >= all[allocation].size / LEAST_RESULT_SHARE) {
            count_one(r->editor, &r->cast, size);
            return true;
        }
    }
    return false;
}

static void hold_until(recomputer *r, uint32_t allocation, uint32_t event)
{
    if (allocation != VS_NONE && r->program->lifetimes[allocation].died < event)
        vs_editor_free(r->editor, event, allocation);
}

/* What the caller frees once the layer has run was its input. */
static void hold_inputs(recomputer *r, const vs_layer *layer, const vs_layer *before)
{
    for (uint32_t i = layer->first; i < layer->end; i++) {
        const vs_event *event = &r->program->gpu->events.items[i];
        uint32_t born =
            vs_event_frees(event) ? r->program->lifetimes[event->subject].born : VS_NONE;
        if (born >= r->pass->first && born < layer->first)
            hold_until(r, event->subject, layer->released);
    }
    if (before)
        hold_until(r, before->output, layer->released);
}

/* The trace does not show when forward last reads a tensor. Most are read by the next operator. */
static uint32_t last_use(const vs_program *program, const vs_layer *layer, uint32_t allocation)
{
    uint32_t end = program->gpu->events.items[layer->end].subject;
    for (int operators = 0; operators < 2 && allocation < end; allocation++)
        operators += !vs_operator_goes_on(program, allocation);
    return program->lifetimes[allocation].born;
}

static void drop_saved(recomputer *r, const vs_layer *layer)
{
    const vs_event *events = r->program->gpu->events.items;
    bool ends_forward = r->pass->forward_end < r->pass->last;
    for (uint32_t i = events[layer->first].subject; i < events[layer->end].subject; i++) {
        if (!vs_layer_saves(r->program, r->pass, layer, i))
            continue;
        if (!take_as_cast_weight(r, i))
            vs_editor_free(r->editor, last_use(r->program, layer, i), i);
        else if (ends_forward)
            vs_editor_free(r->editor, r->pass->forward_end, i);
    }
}

static bool is_repeated(const vs_program *program, const vs_event *event)
{
    return event->kind == VS_EVENT_ALLOCATE && event->mode == VS_MODE_ORDINARY &&
           (program->roles[event->subject] != VS_ROLE_WORKSPACES ||
            program->lifetimes[event->subject].died != VS_NONE);
}

/* `copies` has a place for each of the layer's allocations. */
static void run_again(recomputer *r, const vs_layer *layer, uint32_t *copies)
{
    const vs_program *program = r->program;
    const vs_event *events = program->gpu->events.items;
    uint32_t first = events[layer->first].subject;
    uint32_t end = events[layer->end].subject;
    for (uint32_t i = first; i < end; i++)
        copies[i - first] = VS_NONE;
    for (const vs_event *event = events + layer->first; event < events + layer->end; event++) {
        if (is_repeated(program, event)) {
            vs_allocation own = program->gpu->allocations.items[event->subject];
            own.stack = vs_editor_stack_from(r->editor, "torch/utils/checkpoint.py", "recompute_fn",
                                             own.stack, layer->outer_depth);
            copies[event->subject - first] =
                vs_editor_allocate(r->editor, layer->backward_first, own);
        } else if (vs_event_frees(event) && event->subject >= first) {
            vs_editor_free(r->editor, layer->backward_first, copies[event->subject - first]);
        }
    }
    for (uint32_t i = first; i < end; i++) {
        uint32_t died = program->lifetimes[i].died;
        if (vs_layer_saves(program, r->pass, layer, i))
            vs_editor_free(r->editor, died, copies[i - first]);
        else if (died >= layer->end)
            vs_editor_free(r->editor, layer->backward_first, copies[i - first]);
    }
}

static void checkpoint_pass(recomputer *r, const vs_layer *layers)
{
    for (size_t i = 0; i < r->pass->layer_count; i++) {
        if (!layers[i].is_checkpointed) {
            hold_inputs(r, &layers[i], i > 0 ? &layers[i - 1] : NULL);
            drop_saved(r, &layers[i]);
        }
    }
    for (size_t i = r->pass->layer_count; i-- > 0;) {
        if (layers[i].is_checkpointed || layers[i].backward_first == VS_NONE)
            continue;
        uint32_t *copies = vs_zeroed(layers[i].end - layers[i].first, sizeof *copies);
        r->editor->failed |= !copies;
        if (copies)
            run_again(r, &layers[i], copies);
        free(copies);
    }
}

void vs_recompute(vs_edit_target *target)
{
    const vs_program *program = target->program;
    recomputer r = {program, &target->editor};
    for (size_t i = 0; i < program->gpu->allocations.count; i++) {
        if (program->roles[i] == VS_ROLE_PARAMETERS || program->roles[i] == VS_ROLE_EARLIER)
            count_one(r.editor, &r.parameters, program->gpu->allocations.items[i].size);
    }
    VS_EACH (pass, &target->layers.passes) {
        r.pass = pass;
        checkpoint_pass(&r, target->layers.layers.items + pass->first_layer);
        vs_map_clear(&r.cast);
    }
    vs_map_clear(&r.parameters);
}
