/* A run is made of up to four passes: the main one, one that stops at its peak to look at the free
 * blocks there, and one for each other address order. */
#include "base/arith.h"
#include "base/text.h"
#include "replay/fidelity.h"
#include "replay/gpu/side_by_side.h"

static void measure_free_blocks(const vs_layout *layout, vs_metrics *metrics)
{
    VS_EACH (block, &layout->blocks) {
        if (block->info.state != VS_BLOCK_FREE)
            continue;
        metrics->stranded_at_peak += block->info.size - block->info.releasable;
        metrics->largest_free_at_peak = vs_max(metrics->largest_free_at_peak, block->info.size);
    }
}

/* After a pass on a real GPU, the simulated one is given the addresses that the driver returned. */
static vs_status look_at_peak(const vs_plan *plan, vs_pass_result *main, vs_error *error)
{
    bool is_simulated = vs_pass_is_simulated(&plan->pass);
    if (!is_simulated && vs_is_pool_model(plan->policy))
        return VS_OK; /* the driver's own pool does not show its free blocks */
    vs_script script = {0};
    vs_pass pass = is_simulated ? plan->pass : vs_pass_like_gpu(&plan->pass, main);
    pass.check = false;
    pass.reserved_only = pass.stops_early = true;
    pass.stop_after = main->peak_event;
    pass.keep = VS_KEEP_LAYOUT;
    pass.script = main->calls.count ? &script : pass.script;

    vs_pass_result result = {0};
    vs_status status = vs_script_from_calls(&script, main) ? vs_pass_run(&pass, &result, error)
                                                           : vs_fail_no_memory(error);
    measure_free_blocks(&result.layout, &main->metrics);
    vs_pass_result_clear(&result);
    free(script.items);
    return status;
}

static vs_status try_other_orders(const vs_plan *plan, vs_run *run, vs_error *error)
{
    vs_pass pass = plan->pass;
    pass.reserved_only = true;
    bool orders_matter = !(plan->policy->table.flags & VS_POLICY_IGNORES_ADDRESSES) &&
                         vs_pass_is_simulated(&plan->pass);
    for (int order = 0; order < VS_ORDER_COUNT; order++) {
        run->orders[order] = (vs_order_outcome){run->metrics.peak_reserved, run->oom};
        if (order == VS_ORDER_MODEL || !orders_matter)
            continue;
        vs_pass_result result;
        pass.order = (vs_order)order;
        vs_status status = vs_pass_run(&pass, &result, error);
        run->orders[order] = (vs_order_outcome){result.metrics.peak_reserved, result.oom};
        vs_pass_result_clear(&result);
        VS_TRY(status);
    }
    return VS_OK;
}

/* A failure under an inferred limit is no failure if the real one may have been high enough. */
static vs_status try_highest_limit(const vs_plan *plan, vs_run *run, vs_error *error)
{
    vs_pass pass = plan->pass;
    uint64_t *bound = pass.limit ? &pass.limit : &pass.capacity;
    uint64_t highest = pass.gpu->facts[VS_FACT_CAPACITY_HIGH];
    if (!run->oom || run->oom_event == pass.gpu->final_failure || plan->recorded ||
        !plan->limit_inferred || highest <= *bound || !vs_pass_is_simulated(&pass))
        return VS_OK;
    *bound = highest;
    pass.reserved_only = true;
    vs_pass_result result;
    vs_status status = vs_pass_run(&pass, &result, error);
    run->coverage |= result.oom ? 0U : VS_COVERAGE_OPEN_LIMIT;
    vs_pass_result_clear(&result);
    return status;
}

static bool describe_run(vs_run *run, const vs_plan *plan)
{
    const vs_pass *pass = &plan->pass;
    run->spec = (vs_run_spec){
        .edits = pass->trace->edits,
        .gpu = pass->gpu->number,
        .allocator = strdup(plan->policy->name),
        .recorded_start = vs_plan_starts_as_recorded(plan),
        .device = strdup(pass->device ? pass->device : "sim"),
        .profile = pass->profile,
        .capacity = pass->capacity,
        .limit = pass->limit,
        .limit_inferred = !plan->limit_given && (pass->capacity || pass->limit),
        .total_memory = pass->total_memory,
        .model_version = VS_MODEL_VERSION,
    };
    memcpy(run->spec.binary_hash, plan->policy->binary_hash, sizeof run->spec.binary_hash);
    run->trace = strdup(pass->trace->name ? pass->trace->name : "");
    run->policy = strdup(vs_plan_name(plan));
    run->coverage |= vs_gpu_coverage(pass->trace, pass->gpu);
    run->margin = pass->gpu->facts[VS_FACT_MARGIN];
    run->events = pass->gpu->events.count;
    return run->trace && run->policy && run->spec.allocator && run->spec.device;
}

/* The run takes over the samples and the measurements. */
static void take_result(vs_run *run, vs_pass_result *result)
{
    run->oom = result->oom;
    run->oom_event = result->oom_event;
    run->oom_size = result->oom_size;
    run->peak_event = result->peak_event;
    run->metrics = result->metrics;
    run->digest = result->digest;
    run->match = result->match;
    run->samples = result->samples.items;
    run->sample_count = result->samples.count;
    run->measurements = result->measurements.items;
    run->measurement_count = result->measurements.count;
    result->samples.items = NULL;
    result->measurements.items = NULL;
}

static vs_status fill_run(const vs_plan *plan, vs_pass_result *result, vs_run *run, vs_error *error)
{
    vs_pass pass = plan->pass;
    pass.keep = VS_KEEP_SAMPLES | (vs_pass_is_simulated(&pass) ? 0 : VS_KEEP_CALLS);
    VS_TRY(vs_pass_run(&pass, result, error));
    VS_TRY(look_at_peak(plan, result, error));
    take_result(run, result);
    VS_TRY(try_other_orders(plan, run, error));
    VS_TRY(try_highest_limit(plan, run, error));
    return describe_run(run, plan) && vs_run_assess(run, plan, result) ? VS_OK
                                                                       : vs_fail_no_memory(error);
}

vs_status vs_plan_replay(const vs_plan *plan, vs_run **run, vs_error *error)
{
    *run = calloc(1, sizeof **run);
    vs_pass_result result = {0};
    vs_status status = *run ? fill_run(plan, &result, *run, error) : vs_fail_no_memory(error);
    vs_pass_result_clear(&result);
    if (status != VS_OK) {
        vs_error_prefix(error, "policy '%s': ", vs_plan_name(plan));
        vs_run_free(*run);
        *run = NULL;
    }
    return status;
}

vs_status vs_replay(const vs_trace *trace, const vs_replay_options *options, vs_run **run,
                    vs_error *error)
{
    vs_plan plan;
    *run = NULL;
    vs_status status = vs_plan_open(trace, options, &plan, error);
    if (status == VS_OK)
        status = vs_plan_replay(&plan, run, error);
    vs_plan_close(&plan);
    return status;
}
