#include "export/snapshot.h"

#include "base/text.h"
#include "export/history.h"
#include "import/simulation.h"
#include "replay/plan.h"

typedef struct simulation {
    vs_plan plan;
    vs_pass_result result;
} simulation;

/* The final state */

static const vs_allocation *occupant(const vs_gpu *gpu, const vs_layout_block *block)
{
    static const vs_allocation none;
    return block->allocation == VS_NONE ? &none : &gpu->allocations.items[block->allocation];
}

/* A block that a policy keeps for itself has no allocation; to a viewer it is inactive. */
static vs_block_state state_of(const vs_layout_block *block)
{
    return block->allocation == VS_NONE ? VS_BLOCK_FREE : block->info.state;
}

static void write_block(vs_pickler *pickler, const vs_gpu *gpu, const vs_layout_block *block)
{
    static const char *const states[] = {[VS_BLOCK_FREE] = "inactive",
                                         [VS_BLOCK_LIVE] = "active_allocated",
                                         [VS_BLOCK_PENDING] = "active_pending_free"};
    vs_pickle_open_dict(pickler);
    vs_pickle_put_number(pickler, "address", block->info.address);
    vs_pickle_put_number(pickler, "size", block->info.size);
    vs_pickle_put_number(pickler, "requested_size", occupant(gpu, block)->size);
    vs_pickle_put_text(pickler, "state", states[state_of(block)]);
    vs_pickle_put_stack(pickler, "frames", occupant(gpu, block)->stack);
    vs_pickle_close_dict(pickler);
}

static void write_totals(vs_pickler *pickler, const vs_gpu *gpu, const vs_layout_block *blocks,
                         size_t count)
{
    uint64_t allocated = 0;
    uint64_t active = 0;
    uint64_t requested = 0;
    for (const vs_layout_block *block = blocks; block < blocks + count; block++) {
        allocated += state_of(block) == VS_BLOCK_LIVE ? block->info.size : 0;
        active += state_of(block) != VS_BLOCK_FREE ? block->info.size : 0;
        requested += occupant(gpu, block)->size;
    }
    vs_pickle_put_number(pickler, "allocated_size", allocated);
    vs_pickle_put_number(pickler, "active_size", active);
    vs_pickle_put_number(pickler, "requested_size", requested);
}

static void write_segment(vs_pickler *pickler, const vs_gpu *gpu, const vs_layout *layout,
                          const vs_layout_segment *segment)
{
    const vs_segment_info *info = &segment->info;
    const vs_layout_block *blocks = vs_layout_blocks(layout, segment);
    /* A plugin may number streams and pools in its own way. */
    uint32_t stream = info->stream < gpu->streams.count ? info->stream : 0;
    uint32_t pool = info->pool < gpu->pools.count ? info->pool : 0;
    vs_pickle_open_dict(pickler);
    vs_pickle_put_number(pickler, "device", (uint64_t)gpu->number);
    vs_pickle_put_number(pickler, "address", info->address);
    vs_pickle_put_number(pickler, "total_size", info->size);
    write_totals(pickler, gpu, blocks, segment->block_count);
    vs_pickle_put_number(pickler, "stream", gpu->streams.items[stream]);
    vs_pickle_put_text(pickler, "segment_type", info->flags & VS_SEGMENT_SMALL ? "small" : "large");
    vs_pickle_put_pair(pickler, "segment_pool_id", gpu->pools.items[pool].id);
    vs_pickle_put_flag(pickler, "is_expandable", info->flags & VS_SEGMENT_EXPANDABLE);
    vs_pickle_put_stack(pickler, "frames", VS_EMPTY);
    vs_pickle_text(pickler, "blocks");
    vs_pickle_open_list(pickler);
    for (size_t i = 0; i < segment->block_count; i++)
        write_block(pickler, gpu, &blocks[i]);
    vs_pickle_close_list(pickler);
    vs_pickle_close_dict(pickler);
}

/* The document */

static void write_segments(vs_pickler *pickler, const simulation *runs, size_t count)
{
    vs_pickle_text(pickler, "segments");
    vs_pickle_open_list(pickler);
    for (const simulation *run = runs; run < runs + count; run++) {
        VS_EACH (segment, &run->result.layout.segments)
            write_segment(pickler, run->plan.pass.gpu, &run->result.layout, segment);
    }
    vs_pickle_close_list(pickler);
}

/* The position of a list is the number of its GPU. */
static void write_histories(vs_pickler *pickler, const simulation *runs, const vs_trace *trace)
{
    vs_pickle_text(pickler, "device_traces");
    vs_pickle_open_list(pickler);
    size_t index = 0;
    for (int number = 0; index < trace->gpus.count; number++) {
        vs_pickle_open_list(pickler);
        if (trace->gpus.items[index]->number == number) {
            vs_pickle_history(pickler, &runs[index].plan.pass, &runs[index].result);
            index++;
        }
        vs_pickle_close_list(pickler);
    }
    vs_pickle_close_list(pickler);
}

static void write_rooms(vs_pickler *pickler, const simulation *runs, size_t count)
{
    vs_pickle_text(pickler, "gpus");
    vs_pickle_open_list(pickler);
    for (const simulation *run = runs; run < runs + count; run++) {
        const vs_pass *pass = &run->plan.pass;
        vs_device_properties card = vs_pass_properties(pass);
        vs_pickle_open_dict(pickler);
        vs_pickle_put_number(pickler, "gpu", (uint64_t)pass->gpu->number);
        vs_pickle_put_number(pickler, "capacity", pass->capacity);
        vs_pickle_put_number(pickler, "limit", pass->limit);
        vs_pickle_put_number(pickler, "total_memory",
                             card.total_is_assumed ? 0 : card.total_memory);
        vs_pickle_close_dict(pickler);
    }
    vs_pickle_close_list(pickler);
}

static void write_origin(vs_pickler *pickler, const simulation *runs, size_t count)
{
    const vs_loaded_policy *loaded = runs[0].plan.policy;
    if (!loaded)
        return; /* the trace has no GPU */
    bool built_in = *loaded->binary_hash == '\0';
    vs_pickle_text(pickler, "allocator_settings");
    vs_pickle_open_dict(pickler);
    vs_pickle_put_text(pickler, "PYTORCH_CUDA_ALLOC_CONF",
                       vs_equal(loaded->table.name, "torch") ? loaded->settings : "");
    vs_pickle_close_dict(pickler);

    vs_pickle_text(pickler, VS_SIMULATION_KEY);
    vs_pickle_open_dict(pickler);
    vs_pickle_put_text(pickler, "allocator", built_in ? loaded->table.name : "");
    vs_pickle_put_text(pickler, "version", built_in ? loaded->version : "");
    vs_pickle_put_text(pickler, "settings", built_in ? loaded->settings : "");
    write_rooms(pickler, runs, count);
    vs_pickle_close_dict(pickler);
}

static void write_document(const vs_trace *trace, const simulation *runs, vs_buffer *out)
{
    vs_pickler pickler = {.out = out, .stacks = &trace->stacks};
    vs_pickle_start(&pickler);
    vs_pickle_open_dict(&pickler);
    write_segments(&pickler, runs, trace->gpus.count);
    write_histories(&pickler, runs, trace);
    write_origin(&pickler, runs, trace->gpus.count);
    vs_pickle_close_dict(&pickler);
    vs_pickle_finish(&pickler);
}

static vs_status simulate(const vs_trace *trace, const vs_replay_options *options, simulation *run,
                          vs_error *error)
{
    VS_TRY(vs_plan_open(trace, options, &run->plan, error));
    /* The history lists driver calls at their own sizes, and the segments must agree with it. */
    run->plan.pass.unrounded = true;
    run->plan.pass.keep = VS_KEEP_PLACEMENTS | VS_KEEP_CALLS | VS_KEEP_LAYOUT;
    VS_TRY(vs_pass_run(&run->plan.pass, &run->result, error));
    if (run->result.placements.count != run->plan.pass.gpu->allocations.count)
        return vs_fail(error, VS_BAD_INPUT, "policy '%s' does not report where it puts blocks",
                       vs_plan_name(&run->plan));
    return VS_OK;
}

vs_status vs_export_snapshot(const vs_trace *trace, vs_replay_options options, vs_buffer *out,
                             bool *oom, vs_error *error)
{
    simulation *runs = vs_zeroed(trace->gpus.count, sizeof *runs);
    if (!runs)
        return vs_fail_no_memory(error);
    vs_status status = VS_OK;
    *oom = false;
    for (size_t i = 0; i < trace->gpus.count && status == VS_OK; i++) {
        options.gpu_index = i;
        status = simulate(trace, &options, &runs[i], error);
        *oom |= runs[i].result.oom;
    }
    if (status == VS_OK)
        write_document(trace, runs, out);
    for (size_t i = 0; i < trace->gpus.count; i++) {
        vs_pass_result_clear(&runs[i].result);
        vs_plan_close(&runs[i].plan);
    }
    free(runs);
    return status == VS_OK && out->failed ? vs_fail_no_memory(error) : status;
}
