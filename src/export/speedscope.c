/* The format is that of https://www.speedscope.app/file-format-schema.json: "sampled" profiles,
 * whose samples are stacks, outermost frame first, and whose weights are bytes. */
#include "export/speedscope.h"

#include <jansson.h>

#include "base/home.h"
#include "base/text.h"
#include "program/call_tree.h"
#include "program/demand.h"

/* The shared frames are the roles, this one, and then those of each GPU's call tree. */
enum {
    FAILED_REQUEST = VS_ROLE_COUNT
};

typedef struct profile_file {
    json_t *frames;
    json_t *profiles;
} profile_file;

typedef struct sample {
    uint32_t node;
    uint32_t leaf; /* a shared frame */
    uint64_t bytes;
} sample;

typedef VS_ARRAY(sample) sample_list;

static bool append(json_t *list, json_t *item)
{
    return json_array_append_new(list, item) == 0;
}

static bool append_number(json_t *list, uint64_t number)
{
    return append(list, json_integer((json_int_t)vs_min(number, INT64_MAX)));
}

/* As in vs_demand_floor, a request that ended the recording counts, and an optional block not. */
static bool is_needed_at(const vs_program *program, uint32_t allocation, uint64_t events_done)
{
    const vs_gpu *gpu = program->gpu;
    vs_lifetime life = program->lifetimes[allocation];
    if (life.born == VS_NONE)
        return !gpu->initial_blocks.items[allocation].pending && life.died >= events_done;
    return life.born < events_done && vs_event_is_needed(&gpu->events.items[life.born]) &&
           (life.died >= events_done ||
            (life.born == gpu->final_failure && life.born + 1 == events_done));
}

static bool take_samples(vs_tree_builder *calls, uint64_t events_done, sample_list *samples)
{
    const vs_program *program = calls->program;
    const vs_gpu *gpu = program->gpu;
    vs_map by_key = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < gpu->allocations.count; i++) {
        if (!is_needed_at(program, i, events_done))
            continue;
        bool failed = program->lifetimes[i].died < events_done;
        sample own = {vs_tree_add_stack(calls, i), failed ? FAILED_REQUEST : program->roles[i],
                      gpu->allocations.items[i].size};
        uint64_t key = (uint64_t)own.node << 32 | own.leaf;
        uint32_t index = vs_map_get(&by_key, key);
        if (index < samples->count)
            samples->items[index].bytes = vs_add_saturating(samples->items[index].bytes, own.bytes);
        else
            ok = own.node != VS_NONE && vs_map_put(&by_key, key, (uint32_t)samples->count) &&
                 VS_PUSH(samples, own);
    }
    vs_map_clear(&by_key);
    return ok;
}

/* The tree's frames will follow the `first_frame` that are shared so far. */
static json_t *stack_of(const vs_call_tree *tree, const sample *own, size_t first_frame)
{
    VS_ARRAY(size_t) frames = {0};
    json_t *stack = json_array();
    bool ok = stack && VS_PUSH(&frames, own->leaf);
    for (uint32_t node = own->node; ok && node != VS_NO_CALLER;
         node = tree->nodes.items[node].caller)
        ok = VS_PUSH(&frames, first_frame + tree->nodes.items[node].frame);
    while (ok && frames.count > 0)
        ok = append_number(stack, frames.items[--frames.count]);
    free(frames.items);
    if (!ok)
        json_decref(stack);
    return ok ? stack : NULL;
}

/* Adds nothing if no tensor is live. */
static bool add_profile(profile_file *file, vs_tree_builder *calls, const char *moment,
                        uint64_t events_done)
{
    sample_list samples = {0};
    json_t *stacks = json_array();
    json_t *weights = json_array();
    uint64_t total = 0;
    bool ok = take_samples(calls, events_done, &samples);
    VS_EACH (own, &samples) {
        ok = ok && append(stacks, stack_of(calls->tree, own, json_array_size(file->frames))) &&
             append_number(weights, own->bytes);
        total = vs_add_saturating(total, own->bytes);
    }
    if (ok && samples.count > 0)
        ok = append(file->profiles,
                    json_pack("{ss so ss si sI sO sO}", "type", "sampled", "name",
                              json_sprintf("GPU %d %s", calls->program->gpu->number, moment),
                              "unit", "bytes", "startValue", 0, "endValue",
                              (json_int_t)vs_min(total, INT64_MAX), "samples", stacks, "weights",
                              weights));
    json_decref(stacks);
    json_decref(weights);
    free(samples.items);
    return ok;
}

/* The viewer draws only the name, so that has the place too. */
static json_t *frame_of(const vs_code_line *place)
{
    if (!*place->file)
        return json_pack("{ss}", "name", place->function);
    json_t *name = json_sprintf("%s:%u%s%s", vs_base_name(place->file), place->line,
                                *place->function ? " " : "", place->function);
    return json_pack("{so ss sI}", "name", name, "file", place->file, "line",
                     (json_int_t)place->line);
}

static bool add_gpu(profile_file *file, const vs_program *program)
{
    const vs_gpu *gpu = program->gpu;
    vs_call_tree tree = {0};
    vs_tree_builder calls = {program, &tree};
    uint64_t peak = vs_demand_floor(gpu).events_done;
    bool ok = add_profile(file, &calls, "at the peak", peak);
    if (gpu->final_failure == VS_NONE)
        ok = ok && add_profile(file, &calls, "at the end", gpu->events.count);
    else
        ok = ok && add_profile(file, &calls, "at the failure", gpu->final_failure + 1);
    VS_EACH (text, &tree.texts)
        vs_shorten_homes(*text, NULL);
    VS_EACH (frame, &tree.frames)
        ok = ok && append(file->frames, frame_of(&frame->place));
    vs_tree_builder_clear(&calls);
    vs_call_tree_clear(&tree);
    return ok;
}

static vs_status fill(profile_file *file, const vs_trace *trace, vs_error *error)
{
    for (int leaf = 0; leaf <= FAILED_REQUEST; leaf++) {
        const char *label = leaf < FAILED_REQUEST ? vs_role_label((vs_role)leaf) : "Failed request";
        if (!append(file->frames, json_pack("{so}", "name", json_sprintf("[%s]", label))))
            return vs_fail_no_memory(error);
    }
    VS_EACH (gpu, &trace->gpus) {
        vs_program program;
        vs_status status = vs_program_open(&program, trace, *gpu, error);
        if (status == VS_OK && !add_gpu(file, &program))
            status = vs_fail_no_memory(error);
        vs_program_close(&program);
        VS_TRY(status);
    }
    if (json_array_size(file->profiles) == 0)
        return vs_fail(error, VS_BAD_INPUT, "the trace holds no tensor, so it has no call tree");
    return VS_OK;
}

static int write_text(const char *text, size_t size, void *out)
{
    vs_buffer_append(out, text, size);
    return 0;
}

vs_status vs_export_speedscope(const vs_trace *trace, vs_buffer *out, vs_error *error)
{
    profile_file file = {json_array(), json_array()};
    json_t *root = json_pack("{ss ss s{so} so}", "$schema",
                             "https://www.speedscope.app/file-format-schema.json", "exporter",
                             "vramsim", "shared", "frames", file.frames, "profiles", file.profiles);
    vs_status status = root ? fill(&file, trace, error) : vs_fail_no_memory(error);
    if (status == VS_OK)
        out->failed |= json_dump_callback(root, write_text, out, JSON_COMPACT) != 0;
    vs_buffer_putc(out, '\n');
    json_decref(root);
    return status == VS_OK && out->failed ? vs_fail_no_memory(error) : status;
}
