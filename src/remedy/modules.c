/* Which calls of modules are the model's repeated layers.
 *
 * Each frame in a function named `forward` is a call. Stacks do not name classes, so calls are
 * taken to be alike if they come from one line, or start at one line. The layers are the group
 * that would gain most from checkpointing: it covers much of the pass with small outputs, and no
 * one call is a large part of it.
 */
#include "base/arith.h"
#include "base/text.h"
#include "program/frames.h"
#include "remedy/layers.h"

enum {
    DEEPEST_MODULE = 32,
    MOST_GROUPS_TRIED = 16,
    SECOND_GROUP_SHARE = 5, /* as a decoder beside an encoder, it gains a fifth as much, or more */
    OUTPUT_SHARE_OF_OPERATOR = 8, /* smaller results are statistics, as of a normalization */
    OUTPUT_SHARE_OF_CALL = 1024
};

/* Where a request is within one call. */
typedef struct place {
    uint64_t caller; /* a hash of the frames outside it, and of its file */
    uint32_t site;   /* the frame that calls it */
    uint32_t frame;
    uint32_t child; /* the file of the next call inward, or VS_NONE */
    uint32_t outer_depth;
} place;

typedef struct call {
    vs_layer layer;
    size_t pass;
    uint64_t bytes; /* of its requests */
    uint64_t largest;
    bool has_parts; /* a single operator has none, and nor has a list of layers */
    uint32_t groups[2];
} call;

typedef struct open_call {
    call call;
    place first;
    place last;
    uint32_t first_stack;
    uint32_t number;
} open_call;

typedef struct group {
    uint32_t number;
    size_t pass;      /* the latest that it has a call in */
    uint64_t largest; /* gain of a call there, which is lost: one call is whole at any time */
    uint64_t gain;
} group;

typedef struct finder {
    const vs_program *program;
    open_call open[DEEPEST_MODULE];
    size_t depth;
    uint32_t opened;
    vs_map visits; /* from a place at a depth to the last call that was there */
    vs_map starts; /* a set: the stacks that have started a call again, with its depth */
    vs_map group_numbers;
    VS_ARRAY(group) groups;
    VS_ARRAY(call) calls;
} finder;

static const vs_frame *frame_of(const vs_program *program, uint32_t frame)
{
    return vs_interned_bytes(&program->trace->stacks.frames, frame);
}

static size_t read_places(const vs_program *program, uint32_t stack, place *places)
{
    const vs_stacks *stacks = &program->trace->stacks;
    const uint32_t *frames = vs_interned_bytes(&stacks->stacks, stack);
    size_t depth = vs_stacks_depth(stacks, stack);
    size_t count = 0;
    uint64_t outside = 0;
    uint32_t site = VS_NONE;
    for (uint32_t outer = 0; outer < depth && count < DEEPEST_MODULE; outer++) {
        uint32_t id = frames[depth - 1 - outer];
        uint32_t flags = program->frame_flags[id];
        const vs_frame *frame = frame_of(program, id);
        bool is_call = flags & VS_FRAME_FORWARD && !(flags & VS_FRAME_NATIVE) &&
                       vs_equal(vs_stacks_string(stacks, frame->function), "forward");
        if (is_call && count > 0)
            places[count - 1].child = frame->file;
        if (is_call)
            places[count++] = (place){vs_mix(outside, frame->file), site, id, VS_NONE, outer};
        if (flags & VS_FRAME_NATIVE)
            continue;
        site = is_call || !(flags & VS_FRAME_TORCH) ? id : site;
        outside = vs_mix(outside, id + UINT64_C(1));
    }
    return count;
}

/* Outputs */

static uint64_t tensor_size(const vs_program *program, uint32_t allocation)
{
    const vs_lifetime *life = &program->lifetimes[allocation];
    bool has_failed = life->born == life->died;
    return has_failed || program->roles[allocation] == VS_ROLE_WORKSPACES
               ? 0
               : program->gpu->allocations.items[allocation].size;
}

/* The last sizeable tensor that outlives the call. An operation in place can hide the real one, but
 * that has the same size. */
static uint32_t find_output(const vs_program *program, const call *own)
{
    const vs_event *events = program->gpu->events.items;
    uint32_t first = events[own->layer.first].subject;
    for (uint32_t end = events[own->layer.end].subject, start; end > first; end = start) {
        uint64_t largest = tensor_size(program, end - 1);
        for (start = end - 1; start > first && vs_operator_goes_on(program, start - 1); start--)
            largest = vs_max(largest, tensor_size(program, start - 1));
        uint64_t least =
            vs_max(largest / OUTPUT_SHARE_OF_OPERATOR, own->largest / OUTPUT_SHARE_OF_CALL);
        for (uint32_t i = end; i-- > start;) {
            if (program->lifetimes[i].died > own->layer.end && tensor_size(program, i) > least)
                return i;
        }
    }
    return VS_NONE;
}

/* Calls */

static bool join_group(finder *finding, uint64_t key, const call *own, uint32_t *number)
{
    *number = vs_map_get(&finding->group_numbers, key);
    if (*number == VS_NONE) {
        *number = (uint32_t)finding->groups.count;
        if (!VS_PUSH(&finding->groups, (group){*number}) ||
            !vs_map_put(&finding->group_numbers, key, *number))
            return false;
    }
    group *joined = &finding->groups.items[*number];
    uint32_t output = own->layer.output;
    uint64_t gain = own->bytes - (output != VS_NONE ? tensor_size(finding->program, output) : 0);
    uint64_t largest = joined->pass == own->pass ? joined->largest : 0;
    joined->gain = vs_add_saturating(joined->gain, vs_min(gain, largest));
    joined->largest = vs_max(gain, largest);
    joined->pass = own->pass;
    return true;
}

/* Ends the calls from `depth` inward, at the request `end`. */
static bool close_calls(finder *finding, size_t depth, uint32_t end)
{
    while (finding->depth > depth) {
        open_call *open = &finding->open[--finding->depth];
        call *own = &open->call;
        if (!own->has_parts)
            continue;
        own->layer.end = end;
        own->layer.output = find_output(finding->program, own);
        uint64_t level =
            vs_mix(vs_mix(1, finding->depth), frame_of(finding->program, open->first.frame)->file);
        if (!join_group(finding, vs_mix(vs_mix(level, 1), open->first.site), own,
                        &own->groups[0]) ||
            !join_group(finding, vs_mix(vs_mix(level, 2), open->first.frame), own,
                        &own->groups[1]) ||
            !VS_PUSH(&finding->calls, *own))
            return false;
    }
    return true;
}

static uint64_t visit_key(size_t depth, const place *at)
{
    return vs_mix(vs_mix(vs_mix(1, depth), at->frame), at->child);
}

static bool is_same_place(const place *a, const place *b)
{
    return a->frame == b->frame && a->child == b->child;
}

static uint64_t start_key(size_t depth, uint32_t stack)
{
    return (uint64_t)stack * DEEPEST_MODULE + depth;
}

/* Calls in a loop have the same caller. A new one is at a request that others start with, or has
 * gone up to a module that the last one called. */
static bool starts_again(const finder *finding, size_t depth, const place *at, uint32_t stack)
{
    const open_call *open = &finding->open[depth];
    if (stack == open->first_stack ||
        vs_map_get(&finding->starts, start_key(depth, stack)) != VS_NONE)
        return !is_same_place(at, &open->last);
    return at->child != VS_NONE &&
           frame_of(finding->program, at->frame)->line <
               frame_of(finding->program, open->last.frame)->line &&
           vs_map_get(&finding->visits, visit_key(depth, at)) == open->number;
}

static bool read_request(finder *finding, size_t pass, uint32_t event)
{
    const vs_program *program = finding->program;
    uint32_t allocation = program->gpu->events.items[event].subject;
    uint32_t stack = program->gpu->allocations.items[allocation].stack;
    place places[DEEPEST_MODULE];
    size_t count = read_places(program, stack, places);
    size_t depth = 0;
    for (; depth < vs_min(count, finding->depth) &&
           places[depth].caller == finding->open[depth].first.caller;
         depth++) {
        if (!starts_again(finding, depth, &places[depth], stack))
            continue;
        if (!vs_map_put(&finding->starts, start_key(depth, stack), 1))
            return false;
        break;
    }
    if (!close_calls(finding, depth, event))
        return false;
    for (; depth < count; depth++) {
        call own = {{event, .outer_depth = places[depth].outer_depth}, pass};
        finding->open[depth] =
            (open_call){own, places[depth], places[depth], stack, finding->opened++};
    }
    finding->depth = count;
    for (depth = 0; depth < count; depth++) {
        open_call *open = &finding->open[depth];
        open->call.has_parts |= !is_same_place(&places[depth], &open->last);
        open->call.bytes = vs_add_saturating(open->call.bytes, tensor_size(program, allocation));
        open->call.largest = vs_max(open->call.largest, tensor_size(program, allocation));
        open->last = places[depth];
        if (!vs_map_put(&finding->visits, visit_key(depth, &places[depth]), open->number))
            return false;
    }
    return true;
}

/* A call that the pass failed in is left out. */
static bool read_pass(finder *finding, const vs_training_pass *pass, size_t number)
{
    for (uint32_t i = pass->first; i <= pass->forward_end; i++) {
        if (vs_event_requests(&finding->program->gpu->events.items[i]) &&
            !read_request(finding, number, i))
            return false;
    }
    finding->depth = 0;
    return true;
}

/* Choosing */

static int compare_gains(const void *a, const void *b)
{
    const group *first = a;
    const group *second = b;
    int order = vs_compare(second->gain, first->gain);
    return order ? order : vs_compare(second->number, first->number);
}

static int compare_layers(const void *a, const void *b)
{
    return vs_compare(((const vs_layer *)a)->first, ((const vs_layer *)b)->first);
}

/* Adds its calls, unless one of them overlaps a layer. */
static bool try_group(const finder *finding, uint32_t number, vs_layers *layers)
{
    size_t known = layers->layers.count;
    size_t next = 0;
    VS_EACH (own, &finding->calls) {
        if (own->groups[0] != number && own->groups[1] != number)
            continue;
        while (next < known && layers->layers.items[next].end <= own->layer.first)
            next++;
        if (next < known && layers->layers.items[next].first < own->layer.end) {
            layers->layers.count = known;
            return true;
        }
        if (!VS_PUSH(&layers->layers, own->layer))
            return false;
    }
    VS_SORT(&layers->layers, compare_layers);
    return true;
}

/* The first layer would run on from another module of its file, such as a stem, that the same list
 * holds. So the first pass is read once beforehand, for where the later layers start. */
static bool learn_starts(finder *finding, const vs_layers *layers)
{
    bool had_memory = layers->passes.count == 0 || read_pass(finding, layers->passes.items, 0);
    finding->calls.count = finding->groups.count = 0;
    vs_map_clear(&finding->group_numbers);
    return had_memory;
}

static bool choose_layers(finder *finding, vs_layers *layers)
{
    if (!learn_starts(finding, layers))
        return false;
    for (size_t i = 0; i < layers->passes.count; i++) {
        if (!read_pass(finding, &layers->passes.items[i], i))
            return false;
    }
    VS_SORT(&finding->groups, compare_gains);
    const group *groups = finding->groups.items;
    for (size_t i = 0; i < vs_min(finding->groups.count, MOST_GROUPS_TRIED); i++) {
        if (groups[i].gain > groups[0].gain / SECOND_GROUP_SHARE &&
            !try_group(finding, groups[i].number, layers))
            return false;
    }
    return true;
}

bool vs_choose_layers(const vs_program *program, vs_layers *layers)
{
    finder finding = {.program = program};
    bool had_memory = choose_layers(&finding, layers);
    vs_map_clear(&finding.visits);
    vs_map_clear(&finding.starts);
    vs_map_clear(&finding.group_numbers);
    free(finding.groups.items);
    free(finding.calls.items);
    return had_memory;
}
