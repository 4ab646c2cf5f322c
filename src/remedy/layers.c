/* The passes of training, and where each layer's part of backward lies. Autograd's thread has no
 * stacks, but it frees what a layer saved as it goes through that layer. */
#include "remedy/layers.h"

#include "base/arith.h"
#include "base/text.h"
#include "program/demand.h"
#include "program/frames.h"

enum {
    MOST_FREES_OF_A_RETRY = 2
};

/* cuDNN goes on with another algorithm. An exception frees the whole pass. */
static bool ends_pass(const vs_program *program, const vs_phase_span *span)
{
    if (!span->has_failure || span->last_request == program->end)
        return span->has_failure;
    size_t frees = 0;
    for (uint32_t i = span->last_request; span < &VS_LAST(&program->phases) && i < span[1].first;
         i++)
        frees += vs_event_frees(&program->gpu->events.items[i]);
    return frees > MOST_FREES_OF_A_RETRY;
}

/* From the forward span `span`. Returns the last span that it read. A pass with neither a backward
 * nor a failure has `last` 0. */
static const vs_phase_span *read_pass(const vs_program *program, const vs_phase_span *span,
                                      vs_training_pass *pass)
{
    *pass = (vs_training_pass){.first = span->first, .forward_end = VS_NONE};
    for (;; span++) {
        pass->has_failed = ends_pass(program, span);
        if (span->phase == VS_PHASE_BACKWARD || pass->has_failed) {
            uint32_t start = span->phase == VS_PHASE_BACKWARD ? span->first : span->last_request;
            pass->forward_end = (uint32_t)vs_min(pass->forward_end, start);
            pass->last = span->last_request;
        }
        if (pass->has_failed || span == &VS_LAST(&program->phases) ||
            span[1].phase == VS_PHASE_OPTIMIZER ||
            (pass->last && span[1].phase != VS_PHASE_BACKWARD))
            return span;
    }
}

static bool find_passes(const vs_program *program, vs_layers *layers)
{
    for (size_t i = 0; i < program->phases.count; i++) {
        if (program->phases.items[i].phase != VS_PHASE_FORWARD)
            continue;
        vs_training_pass pass;
        i = (size_t)(read_pass(program, &program->phases.items[i], &pass) - program->phases.items);
        if (pass.last && !VS_PUSH(&layers->passes, pass))
            return false;
    }
    return true;
}

bool vs_operator_goes_on(const vs_program *program, uint32_t allocation)
{
    const vs_allocation *own = &program->gpu->allocations.items[allocation];
    const vs_lifetime *life = &program->lifetimes[allocation];
    return allocation + 1 < program->gpu->allocations.count && own[1].stack == own->stack &&
           life[1].born == life->born + 1;
}

bool vs_layer_saves(const vs_program *program, const vs_training_pass *pass, const vs_layer *layer,
                    uint32_t allocation)
{
    uint32_t died = program->lifetimes[allocation].died;
    return allocation != layer->output && program->roles[allocation] != VS_ROLE_WORKSPACES &&
           died > pass->forward_end && (died < pass->last || pass->has_failed);
}

/* An operator of backward makes its results, and then frees what it read. */
static uint32_t start_of_operator(const vs_program *program, const vs_training_pass *pass,
                                  uint32_t free)
{
    const vs_event *events = program->gpu->events.items;
    while (free > pass->forward_end && !vs_event_requests(&events[free - 1]))
        free--;
    while (free > pass->forward_end + 1 && vs_event_requests(&events[free - 1]))
        free--;
    return free;
}

/* Under autocast a gradient is converted after the last saved tensor has gone. */
static uint32_t end_of_gradients(const vs_program *program, const vs_training_pass *pass,
                                 uint32_t event)
{
    const vs_event *events = program->gpu->events.items;
    while (event <= pass->last && (!vs_event_requests(&events[event]) ||
                                   program->roles[events[event].subject] == VS_ROLE_GRADIENTS))
        event++;
    return event;
}

static void place_by_saved(const vs_program *program, const vs_training_pass *pass, vs_layer *layer)
{
    const vs_event *events = program->gpu->events.items;
    uint32_t first = VS_NONE;
    uint32_t last = 0;
    for (uint32_t i = events[layer->first].subject; i < events[layer->end].subject; i++) {
        if (vs_layer_saves(program, pass, layer, i)) {
            first = (uint32_t)vs_min(first, program->lifetimes[i].died);
            last = (uint32_t)vs_max(last, program->lifetimes[i].died);
        }
    }
    layer->backward_first = first < pass->last ? start_of_operator(program, pass, first) : VS_NONE;
    layer->backward_end =
        last && last < pass->last ? end_of_gradients(program, pass, last + 1) : VS_NONE;
    layer->released = layer->backward_end != VS_NONE ? layer->backward_end : last;
}

/* A checkpointed layer keeps only its input, which is the output of the layer before. The first
 * layer is taken to last as long as the second. */
static void place_by_input(const vs_program *program, const vs_training_pass *pass, vs_layer *layer,
                           size_t index)
{
    bool is_last = index + 1 == pass->layer_count;
    uint32_t output = layer->output != VS_NONE ? program->lifetimes[layer->output].died : 0;
    uint32_t first = is_last ? (uint32_t)vs_max(output, pass->forward_end) : layer[1].backward_end;
    uint64_t end = pass->last + 1;
    if (index > 0 && layer[-1].output != VS_NONE)
        end = program->lifetimes[layer[-1].output].died;
    else if (!is_last && first != VS_NONE)
        end = vs_min(end, first + (layer[1].backward_end - layer[1].backward_first));
    layer->backward_first = first < pass->last ? first : VS_NONE;
    if (layer->backward_first == VS_NONE || (pass->has_failed && end > pass->last))
        layer->backward_end = VS_NONE;
    else
        layer->backward_end =
            end_of_gradients(program, pass, (uint32_t)vs_min(vs_max(end, first), pass->last + 1));
    layer->released = layer->backward_end;
}

/* Backward leaves the next layer as it enters this one, or sooner if something lies between. */
static void end_next_layer(vs_layer *layer)
{
    vs_layer *next = layer + 1;
    uint32_t start = layer->backward_first;
    if (start == VS_NONE || next->backward_end == VS_NONE || start < next->backward_first)
        return;
    if (layer->end == next->first || start < next->backward_end)
        next->backward_end = start;
    next->released = (uint32_t)vs_min(next->released, start);
}

static bool is_checkpointed(const vs_program *program, const vs_layer *layer)
{
    const vs_stacks *stacks = &program->trace->stacks;
    const vs_gpu *gpu = program->gpu;
    uint32_t stack = gpu->allocations.items[gpu->events.items[layer->first].subject].stack;
    for (size_t level = 0; level < vs_stacks_depth(stacks, stack); level++) {
        const vs_frame *frame = vs_stacks_frame(stacks, stack, level);
        const char *name = vs_base_name(vs_stacks_string(stacks, frame->file));
        if (vs_equal(name, "checkpoint.py") || vs_equal(name, "checkpointing.py"))
            return true;
    }
    return false;
}

bool vs_find_layers(const vs_program *program, vs_layers *layers)
{
    *layers = (vs_layers){0};
    if (!find_passes(program, layers) || !vs_choose_layers(program, layers))
        return false;
    size_t next = 0;
    VS_EACH (pass, &layers->passes) {
        pass->first_layer = next;
        while (next < layers->layers.count && layers->layers.items[next].first < pass->forward_end)
            next++;
        pass->layer_count = next - pass->first_layer;
        for (size_t i = pass->layer_count; i-- > 0;) {
            vs_layer *layer = &layers->layers.items[pass->first_layer + i];
            place_by_saved(program, pass, layer);
            layer->is_checkpointed = layer->released == 0 || is_checkpointed(program, layer);
            if (layer->released == 0)
                place_by_input(program, pass, layer, i);
            if (i + 1 < pass->layer_count)
                end_next_layer(layer);
        }
    }
    return true;
}

void vs_layers_clear(vs_layers *layers)
{
    free(layers->passes.items);
    free(layers->layers.items);
    *layers = (vs_layers){0};
}

const char *vs_layers_obstacle(const vs_program *program, const vs_layers *layers)
{
    const vs_gpu *gpu = program->gpu;
    VS_EACH (pass, &layers->passes) {
        for (uint32_t i = pass->first; i < pass->forward_end; i++) {
            const vs_event *event = &gpu->events.items[i];
            if (!vs_event_requests(event))
                continue;
            if (vs_caller_of(program, event->subject)->flags & VS_FRAME_COMPILED)
                return "its model is compiled, which hides the layers; record it "
                       "without torch.compile";
            if (gpu->allocations.items[event->subject].pool != 0)
                return "its model runs in a CUDA graph or a private pool";
        }
    }
    return layers->layers.count > 0 ? NULL
                                    : "its stacks show no layer that repeats within a forward pass";
}
