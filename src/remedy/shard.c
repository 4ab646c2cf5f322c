/* shard:N, as torch.distributed.fsdp.fully_shard does it for each layer and then the model.
 *
 * A GPU keeps 1/N of the parameters, gradients and optimizer state. To run a unit it gathers the
 * parameters into one buffer, on a stream of its own, and copies them out. The root stays whole
 * until its backward ends. A layer is gathered again for backward, one layer ahead. Its gradients
 * are then copied into one buffer, and reduced to a shard on a third stream.
 */
#include <string.h>

#include "base/arith.h"
#include "program/frames.h"
#include "remedy/edits.h"
#include "remedy/units.h"

#define FSDP_FILE "torch/distributed/fsdp/_fully_shard/_fsdp_collectives.py"

typedef struct allocation_range {
    uint32_t first;
    uint32_t end;
} allocation_range;

typedef struct sharder {
    const vs_program *program;
    const vs_layers *layers;
    vs_editor *editor;
    vs_units units;
    uint64_t gpus;
    uint16_t gather_stream;
    uint16_t reduce_stream;
    uint32_t gather_stack; /* of the phase at hand */
    uint32_t reduce_stack;
    uint32_t gathered; /* the latest buffers, which live until the next are made; or VS_NONE */
    uint32_t reduced;
} sharder;

static bool has_role(const vs_program *program, vs_role role)
{
    return memchr(program->roles, (int)role, program->gpu->allocations.count) != NULL;
}

vs_obstacle vs_check_shard(const vs_edit_target *target)
{
    const vs_program *program = target->program;
    if (!program->has_stacks)
        return vs_cannot_tell(VS_NO_STACKS);
    for (uint32_t i = 0; i < program->gpu->allocations.count; i++) {
        if (vs_caller_of(program, i)->flags & VS_FRAME_GATHERS)
            return vs_cannot_tell("it is sharded already");
    }
    if (!vs_gpu_is_complete(program->gpu))
        return vs_cannot_tell(VS_MID_RUN);
    if (target->layers.passes.count == 0)
        return vs_cannot_tell("it does not train a model");
    const char *obstacle = vs_layers_obstacle(target->program, &target->layers);
    if (obstacle)
        return vs_cannot_tell(obstacle);
    bool shows_gradients =
        has_role(program, VS_ROLE_GRADIENTS) || VS_LAST(&target->layers.passes).has_failed;
    return has_role(program, VS_ROLE_PARAMETERS) && shows_gradients
               ? vs_applies()
               : vs_cannot_tell("its parameters and gradients cannot be told from other tensors");
}

static uint64_t shard_of(const sharder *s, uint64_t size)
{
    return size / s->gpus + (size % s->gpus != 0);
}

static uint32_t allocate(sharder *s, uint32_t at, uint64_t size, uint32_t stack, uint16_t stream)
{
    return vs_editor_allocate(s->editor, at, (vs_allocation){size, 0, stack, stream, 0});
}

/* What stays */

/* The model is built whole, as recorded, and then cut unit by unit. */
static void shard_parameters(sharder *s)
{
    const vs_program *program = s->program;
    uint32_t at = 0;
    VS_EACH (unit, &s->units) {
        if (unit->parameters.count)
            at = (uint32_t)vs_max(at, program->lifetimes[VS_LAST(&unit->parameters)].born + 1);
    }
    VS_EACH (unit, &s->units) {
        VS_EACH (parameter, &unit->parameters) {
            vs_allocation shard = program->gpu->allocations.items[*parameter];
            shard.size = shard_of(s, shard.size);
            vs_editor_free(s->editor, program->lifetimes[*parameter].died,
                           vs_editor_allocate(s->editor, at, shard));
        }
        VS_EACH (parameter, &unit->parameters)
            vs_editor_free(s->editor, at, *parameter);
    }
}

/* State may have twice or half the precision of its parameter. DDP's buckets go with DDP. */
static void shard_optimizer(sharder *s)
{
    const vs_program *program = s->program;
    vs_map sizes = {0};
    VS_EACH (unit, &s->units) {
        VS_EACH (parameter, &unit->parameters) {
            uint64_t size = program->gpu->allocations.items[*parameter].size;
            s->editor->failed |= !vs_map_put(&sizes, size, 1) || !vs_map_put(&sizes, 2 * size, 1) ||
                                 !vs_map_put(&sizes, size / 2, 1);
        }
    }
    for (uint32_t i = 0; i < program->gpu->allocations.count; i++) {
        uint64_t *size = &s->editor->allocations.items[i].allocation.size;
        bool of_optimizer = program->roles[i] == VS_ROLE_OPTIMIZER ||
                            vs_caller_of(program, i)->phase == VS_PHASE_OPTIMIZER;
        if (program->roles[i] == VS_ROLE_COMMUNICATION)
            *size = 0;
        else if (of_optimizer && vs_map_get(&sizes, *size) != VS_NONE)
            *size = shard_of(s, *size);
    }
    vs_map_clear(&sizes);
}

/* Gathering and reducing */

static void free_range(sharder *s, uint32_t at, allocation_range range)
{
    for (uint32_t i = range.first; i < range.end; i++)
        vs_editor_free(s->editor, at, i);
}

static void free_buffer(sharder *s, uint32_t at, uint32_t *buffer)
{
    vs_editor_free(s->editor, at, *buffer);
    *buffer = VS_NONE;
}

static uint32_t gather(sharder *s, uint32_t at, const vs_unit *unit)
{
    return allocate(s, at, unit->bytes, s->gather_stack, s->gather_stream);
}

static allocation_range copy_out(sharder *s, uint32_t at, const vs_unit *unit)
{
    uint32_t first = (uint32_t)s->editor->allocations.count;
    VS_EACH (parameter, &unit->parameters) {
        const vs_allocation *own = &s->program->gpu->allocations.items[*parameter];
        (void)allocate(s, at, own->size, s->gather_stack, own->stream);
    }
    return (allocation_range){first, (uint32_t)s->editor->allocations.count};
}

/* For a call whose stack is that of the request `at`, up to its `depth` outermost frames. */
static allocation_range unshard(sharder *s, uint32_t at, size_t depth, const vs_unit *unit)
{
    const vs_gpu *gpu = s->program->gpu;
    uint32_t stack = gpu->allocations.items[gpu->events.items[at].subject].stack;
    depth = vs_min(depth, vs_stacks_depth(&s->program->trace->stacks, stack));
    s->gather_stack =
        vs_editor_stack_into(s->editor, FSDP_FILE, "foreach_all_gather", stack, depth);
    uint32_t buffer = gather(s, at, unit);
    allocation_range whole = copy_out(s, at, unit);
    free_buffer(s, at, &s->gathered);
    s->gathered = buffer;
    return whole;
}

/* Frees at `at` the gradients made from the event `first` up to `end` that are still whole. Returns
 * when the last of them would have been freed, or 0 if there are none. */
static uint32_t free_gradients(sharder *s, uint32_t first, uint32_t end, uint32_t at)
{
    uint32_t last = 0;
    for (uint32_t i = first; i < end; i++) {
        const vs_event *event = &s->program->gpu->events.items[i];
        if (!vs_makes_gradient(s->program, event))
            continue;
        const vs_edited_allocation *own = &s->editor->allocations.items[event->subject];
        uint32_t died = own->is_moved ? own->freed_at : s->program->lifetimes[event->subject].died;
        if (died > at || !own->is_moved) {
            last = (uint32_t)vs_max(last, died);
            vs_editor_free(s->editor, at, event->subject);
        }
    }
    return last;
}

static bool makes_gradients(const sharder *s, uint32_t first, uint32_t end)
{
    while (first < end && !vs_makes_gradient(s->program, &s->program->gpu->events.items[first]))
        first++;
    return first < end;
}

/* A pass that only adds to earlier gradients has whole ones under FSDP too. */
static uint32_t add_missing_gradients(sharder *s, uint32_t first, uint32_t end, const vs_unit *unit)
{
    return end > s->program->end || makes_gradients(s, first, end)
               ? VS_NONE
               : allocate(s, first, unit->trained_bytes, s->reduce_stack, 0);
}

static void reduce(sharder *s, uint32_t first, uint32_t end, const vs_unit *unit, uint32_t added)
{
    free_buffer(s, end, &s->reduced);
    s->reduced = allocate(s, end, unit->trained_bytes, s->reduce_stack, 0);
    vs_editor_free(s->editor, end, added);
    uint32_t died = free_gradients(s, first, end, end);
    uint32_t shard =
        allocate(s, end, shard_of(s, unit->trained_bytes), s->reduce_stack, s->reduce_stream);
    vs_editor_free(s->editor, (uint32_t)vs_max(died, end), shard);
}

/* Passes */

static const vs_unit *unit_of(const sharder *s, size_t layer)
{
    return &s->units.items[layer % (s->units.count - 1)];
}

/* The first request within the model, from the event `first` up to `last`. */
static uint32_t find_model_call(const sharder *s, uint32_t first, uint32_t last)
{
    const vs_event *events = s->program->gpu->events.items;
    while (first < last &&
           !(vs_event_requests(&events[first]) &&
             vs_caller_of(s->program, events[first].subject)->flags & VS_FRAME_FORWARD))
        first++;
    return first;
}

static void shard_layers_backward(sharder *s, const vs_training_pass *pass, const vs_layer *layers)
{
    uint32_t at = pass->forward_end;
    uint32_t end_of_pass = pass->last + 1;
    s->gather_stack = vs_editor_stack_into(s->editor, FSDP_FILE, "foreach_all_gather", VS_EMPTY, 0);
    if (VS_LAST(&s->units).bytes > 0 && pass->layer_count > 0)
        s->gathered = gather(s, at, unit_of(s, pass->layer_count - 1));
    for (size_t i = pass->layer_count; i-- > 0 && layers[i].backward_first != VS_NONE;) {
        uint32_t first = (uint32_t)vs_max(at, layers[i].backward_first);
        at = (uint32_t)vs_max(first, vs_min(layers[i].backward_end, end_of_pass));
        if (s->gathered == VS_NONE)
            s->gathered = gather(s, first, unit_of(s, i));
        allocation_range whole = copy_out(s, first, unit_of(s, i));
        free_buffer(s, first, &s->gathered);
        s->gathered = i > 0 ? gather(s, first, unit_of(s, i - 1)) : VS_NONE;
        uint32_t added = add_missing_gradients(s, first, at, unit_of(s, i));
        free_range(s, at, whole);
        reduce(s, first, at, unit_of(s, i), added);
    }
}

static void shard_pass(sharder *s, const vs_training_pass *pass)
{
    const vs_layer *layers = s->layers->layers.items + pass->first_layer;
    const vs_unit *root = &VS_LAST(&s->units);
    uint32_t end = pass->last + 1;
    allocation_range whole_root =
        unshard(s, find_model_call(s, pass->first, pass->forward_end), SIZE_MAX, root);
    for (size_t i = 0; i < pass->layer_count; i++)
        free_range(s, layers[i].end,
                   unshard(s, layers[i].first, layers[i].outer_depth, unit_of(s, i)));
    if (pass->forward_end < pass->last) {
        free_buffer(s, pass->forward_end, &s->gathered);
        uint32_t added = add_missing_gradients(s, pass->forward_end, end, root);
        shard_layers_backward(s, pass, layers);
        free_range(s, end, whole_root);
        reduce(s, pass->forward_end, end, root, added);
    }
    free_range(s, end, whole_root);
    free_buffer(s, end, &s->gathered);
    free_buffer(s, end, &s->reduced);
}

/* With no backward to show its layers, the root and the largest layer are whole throughout. */
static void shard_inference(sharder *s, const vs_phase_span *span)
{
    const vs_unit *largest = s->units.items;
    for (size_t i = 0; i + 1 < s->units.count; i++)
        largest = s->units.items[i].bytes > largest->bytes ? &s->units.items[i] : largest;
    uint32_t at = find_model_call(s, span->first, span->last_request);
    uint32_t first = (uint32_t)s->editor->allocations.count;
    (void)unshard(s, at, SIZE_MAX, &VS_LAST(&s->units));
    (void)unshard(s, at, SIZE_MAX, largest);
    (void)gather(s, at, largest);
    for (uint32_t i = first; i < s->editor->allocations.count; i++) {
        if (!s->editor->allocations.items[i].is_moved)
            vs_editor_free(s->editor, span->last_request + 1, i);
    }
    s->gathered = VS_NONE;
}

static bool add_streams(sharder *s)
{
    vs_gpu *gpu = s->editor->gpu;
    uint64_t last = VS_LAST(&s->program->gpu->streams);
    vs_error error;
    return vs_gpu_stream(gpu, last + 1, &s->gather_stream, &error) == VS_OK &&
           vs_gpu_stream(gpu, last + 2, &s->reduce_stream, &error) == VS_OK;
}

void vs_shard(vs_edit_target *target)
{
    sharder s = {target->program,      &target->layers,     &target->editor,
                 .gpus = target->gpus, .gathered = VS_NONE, .reduced = VS_NONE};
    if (vs_find_units(s.program, s.layers, &s.units) && add_streams(&s)) {
        s.reduce_stack = vs_editor_stack_into(s.editor, FSDP_FILE, "foreach_reduce", VS_EMPTY, 0);
        shard_parameters(&s);
        shard_optimizer(&s);
        VS_EACH (pass, &s.layers->passes)
            shard_pass(&s, pass);
        VS_EACH (span, &s.program->phases) {
            if (span->phase == VS_PHASE_EVALUATION || span->phase == VS_PHASE_GENERATION)
                shard_inference(&s, span);
        }
    } else {
        s.editor->failed = true;
    }
    vs_units_clear(&s.units);
}
