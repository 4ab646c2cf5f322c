#include "analyze/details/live_memory.h"

#include <string.h>

#include "program/call_tree.h"
#include "program/demand.h"

/* What the call tree may have, on average, for each source that the budget allows. */
enum {
    NODES_PER_SOURCE = 40,
    FRAMES_PER_SOURCE = 5
};

/* A source, before it is known to be among the largest. */
typedef struct candidate {
    uint32_t allocation; /* the first that it made */
    uint32_t source;     /* that it is counted in; VS_NONE if it is live at no moment */
    uint64_t live;
    uint64_t most; /* over the moments */
} candidate;

typedef struct sampler {
    const vs_program *program;
    vs_live_options options;
    vs_live_memory *memory;
    VS_ARRAY(candidate) candidates;
    uint32_t *candidate_of; /* by allocation */
    uint64_t events_done;   /* that the candidates' live bytes are for */
} sampler;

/* The space between a graph's restored blocks is no tensor. */
static uint64_t live_after(const vs_gpu *gpu, const vs_event *event, uint64_t live)
{
    return event->mode == VS_MODE_GAP ? live : vs_demand_after(gpu, event, live);
}

/* Moments */

static bool find_moments(sampler *sampling)
{
    const vs_gpu *gpu = sampling->program->gpu;
    vs_live_memory *memory = sampling->memory;
    uint64_t failure = sampling->options.failure;
    uint64_t live = vs_demand_at_start(gpu);
    uint64_t fullest = 0; /* in the current span */
    uint64_t peak = 0;
    uint64_t next_span = 0;
    for (uint64_t done = 0; done <= memory->events; done++) {
        live = done ? live_after(gpu, &gpu->events.items[done - 1], live) : live;
        bool is_bound = done * sampling->options.spans >= next_span * (memory->events + 1);
        next_span =
            is_bound ? done * sampling->options.spans / (memory->events + 1) + 1 : next_span;
        if (is_bound || done == failure || done - 1 == failure) {
            if (!VS_PUSH(&memory->moments, (vs_live_moment){done, done}))
                return false;
            fullest = live;
        }
        if (live > fullest)
            VS_LAST(&memory->moments).events_done = done;
        fullest = vs_max(fullest, live);
        memory->peak = live > peak ? memory->moments.count - 1 : memory->peak;
        memory->failure = done == failure ? memory->moments.count - 1 : memory->failure;
        peak = vs_max(peak, live);
    }
    return true;
}

static bool choose_moments(sampler *sampling)
{
    vs_live_memory *memory = sampling->memory;
    memory->failure = SIZE_MAX;
    bool ok = sampling->options.spans
                  ? find_moments(sampling)
                  : VS_PUSH(&memory->moments, (vs_live_moment){0, sampling->options.moment});
    for (size_t i = 0; i < memory->moments.count; i++) {
        vs_live_moment *moment = &memory->moments.items[i];
        moment->event = vs_subtract_saturating(moment->events_done, i != memory->failure);
        moment->phase = vs_phase_at(sampling->program, (uint32_t)moment->event);
    }
    return ok;
}

static bool add_turns(vs_live_memory *memory, const vs_loop *loop, vs_turn_kind kind)
{
    const uint32_t *bounds = loop->bounds.items;
    for (uint32_t i = 0; i < vs_loop_count(loop); i++) {
        if (!VS_PUSH(&memory->turns, (vs_turn){bounds[i], bounds[i + 1], i + 1, kind}))
            return false;
    }
    return true;
}

static bool copy_phases_and_turns(vs_live_memory *memory, const vs_program *program)
{
    VS_EACH (span, &program->phases) {
        if (!VS_PUSH(&memory->phases, (vs_phase_start){span->first, span->phase}))
            return false;
    }
    return add_turns(memory, &program->steps, VS_TURN_STEP) &&
           add_turns(memory, &program->passes,
                     program->passes.is_decoding ? VS_TURN_TOKEN : VS_TURN_PASS);
}

/* Sources */

static bool find_candidates(sampler *sampling)
{
    const vs_program *program = sampling->program;
    sampling->candidate_of = vs_zeroed(program->gpu->allocations.count, sizeof(uint32_t));
    vs_map by_key = {0};
    bool ok = sampling->candidate_of != NULL;
    for (uint32_t i = 0; ok && i < program->gpu->allocations.count; i++) {
        uint64_t key = (uint64_t)program->roles[i] << 32 | vs_stack_key(program, i);
        uint32_t index = vs_map_get(&by_key, key);
        if (index == VS_NONE) {
            index = (uint32_t)sampling->candidates.count;
            ok = VS_PUSH(&sampling->candidates, (candidate){i, VS_NONE}) &&
                 vs_map_put(&by_key, key, index);
        }
        sampling->candidate_of[i] = index;
    }
    vs_map_clear(&by_key);
    return ok;
}

static uint64_t *live_bytes_of(sampler *sampling, size_t allocation)
{
    return &sampling->candidates.items[sampling->candidate_of[allocation]].live;
}

static void go_to_start(sampler *sampling)
{
    const vs_gpu *gpu = sampling->program->gpu;
    sampling->events_done = 0;
    VS_EACH (own, &sampling->candidates)
        own->live = 0;
    for (size_t i = 0; i < gpu->initial_blocks.count; i++) {
        uint64_t *live = live_bytes_of(sampling, i);
        if (!gpu->initial_blocks.items[i].pending)
            *live = vs_add_saturating(*live, gpu->allocations.items[i].size);
    }
}

static void advance_to(sampler *sampling, const vs_live_moment *moment)
{
    const vs_gpu *gpu = sampling->program->gpu;
    while (sampling->events_done < moment->events_done) {
        const vs_event *event = &gpu->events.items[sampling->events_done++];
        if (!vs_event_names_allocation(event))
            continue;
        uint64_t *live = live_bytes_of(sampling, event->subject);
        *live = live_after(gpu, event, *live);
    }
}

static void measure_candidates(sampler *sampling)
{
    go_to_start(sampling);
    VS_EACH (moment, &sampling->memory->moments) {
        advance_to(sampling, moment);
        VS_EACH (own, &sampling->candidates)
            own->most = vs_max(own->most, own->live);
    }
}

static int compare_candidates(const void *a, const void *b)
{
    const candidate *first = a;
    const candidate *second = b;
    int order = vs_compare(second->most, first->most);
    return order ? order : vs_compare(first->allocation, second->allocation);
}

static bool has_room_for(const sampler *sampling, uint32_t allocation)
{
    const vs_program *program = sampling->program;
    const vs_live_memory *memory = sampling->memory;
    size_t most = sampling->options.most_sources;
    size_t depth =
        vs_stacks_depth(&program->trace->stacks, program->gpu->allocations.items[allocation].stack);
    return memory->sources.count < most &&
           memory->calls.nodes.count + depth <= most * NODES_PER_SOURCE &&
           memory->calls.frames.count + depth <= most * FRAMES_PER_SOURCE;
}

/* Gives each of the largest candidates a source, and the others one for each role. */
static bool assign_sources(sampler *sampling, const candidate *by_size, vs_tree_builder *builder)
{
    vs_live_memory *memory = sampling->memory;
    uint32_t rest_node = VS_NONE;
    uint32_t rest_source[VS_ROLE_COUNT];
    memset(rest_source, 0xff, sizeof rest_source);
    for (size_t i = 0; i < sampling->candidates.count && by_size[i].most > 0; i++) {
        uint32_t allocation = by_size[i].allocation;
        vs_role role = sampling->program->roles[allocation];
        bool is_kept = has_room_for(sampling, allocation);
        if (!is_kept && rest_node == VS_NONE)
            rest_node = vs_tree_add_named(&memory->calls, "stacks left out to keep the page small");
        uint32_t source = is_kept ? VS_NONE : rest_source[role];
        if (source == VS_NONE) {
            uint32_t node = is_kept ? vs_tree_add_stack(builder, allocation) : rest_node;
            source = (uint32_t)memory->sources.count;
            if (node == VS_NONE || !VS_PUSH(&memory->sources, (vs_memory_source){node, role}))
                return false;
        }
        rest_source[role] = is_kept ? rest_source[role] : source;
        sampling->candidates.items[sampling->candidate_of[allocation]].source = source;
    }
    return true;
}

static bool choose_sources(sampler *sampling)
{
    measure_candidates(sampling);
    size_t count = sampling->candidates.count;
    candidate *by_size = vs_zeroed(count, sizeof *by_size);
    if (!by_size)
        return false;
    for (size_t i = 0; i < count; i++)
        by_size[i] = sampling->candidates.items[i];
    vs_sort(by_size, count, sizeof *by_size, compare_candidates);
    vs_tree_builder builder = {sampling->program, &sampling->memory->calls};
    bool ok = assign_sources(sampling, by_size, &builder);
    vs_tree_builder_clear(&builder);
    free(by_size);
    return ok;
}

static bool count_bytes(sampler *sampling)
{
    vs_live_memory *memory = sampling->memory;
    memory->bytes = vs_zeroed(memory->moments.count * memory->sources.count, sizeof(uint64_t));
    if (!memory->bytes)
        return false;
    uint64_t *row = memory->bytes;
    go_to_start(sampling);
    VS_EACH (moment, &memory->moments) {
        advance_to(sampling, moment);
        VS_EACH (own, &sampling->candidates) {
            if (own->source != VS_NONE)
                row[own->source] = vs_add_saturating(row[own->source], own->live);
        }
        row += memory->sources.count;
    }
    return true;
}

vs_live_memory *vs_live_memory_find(const vs_program *program, vs_live_options options)
{
    vs_live_memory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return NULL;
    memory->events = program->gpu->events.count;
    memory->is_cut_short = program->gpu->final_failure != VS_NONE;
    sampler sampling = {program, options, memory};
    bool ok = choose_moments(&sampling) && copy_phases_and_turns(memory, program) &&
              find_candidates(&sampling) && choose_sources(&sampling) && count_bytes(&sampling);
    free(sampling.candidates.items);
    free(sampling.candidate_of);
    if (ok)
        return memory;
    vs_live_memory_free(memory);
    return NULL;
}

void vs_live_memory_free(vs_live_memory *memory)
{
    if (!memory)
        return;
    vs_call_tree_clear(&memory->calls);
    free(memory->sources.items);
    free(memory->moments.items);
    free(memory->bytes);
    free(memory->phases.items);
    free(memory->turns.items);
    free(memory);
}
