#include <string.h>

#include <vramsim/validate.h>

#include "program/sites.h"
#include "replay/plan.h"

static bool describe(const vs_plan *plan, const vs_pass_result *result, vs_check *check)
{
    const vs_pass *pass = &plan->pass;
    const vs_gpu *gpu = pass->gpu;
    *check = (vs_check){
        .gpu = gpu->number,
        .policy = strdup(vs_plan_name(plan)),
        .allocator = strdup(plan->policy->name),
        .passed = vs_pass_reproduces(pass, result),
        .match = result->match,
        .capacity = pass->capacity,
        .limit = pass->limit,
        .lacks_ages = vs_pass_lacks_ages(pass),
        .limit_inferred = plan->limit_inferred,
        .recorded_peak = gpu->facts[VS_FACT_PEAK_RESERVED],
        .replayed_peak = result->peak_held,
        .recorded_final = gpu->facts[VS_FACT_FINAL_RESERVED],
        .replayed_final = result->final_held,
    };
    if (!check->policy || !check->allocator)
        return false;
    if (!result->match.has_mismatch)
        return true;
    uint32_t allocation = gpu->events.items[result->match.event].subject;
    return vs_site_of_stack(&pass->trace->stacks, gpu->allocations.items[allocation].stack, false,
                            &check->site);
}

vs_status vs_validate(const vs_trace *trace, const vs_replay_options *options, vs_check **check,
                      vs_error *error)
{
    vs_plan plan;
    vs_pass_result result = {0};
    *check = NULL;
    vs_status status = vs_plan_open_to_check(trace, options, &plan, error);
    if (status == VS_OK)
        status = vs_pass_run(&plan.pass, &result, error);
    if (status == VS_OK)
        *check = calloc(1, sizeof **check);
    if (status == VS_OK && !(*check && describe(&plan, &result, *check))) {
        vs_check_free(*check);
        *check = NULL;
        status = vs_fail_no_memory(error);
    }
    vs_pass_result_clear(&result);
    vs_plan_close(&plan);
    return status;
}

void vs_check_free(vs_check *check)
{
    if (!check)
        return;
    vs_site_clear(&check->site);
    free(check->policy);
    free(check->allocator);
    free(check);
}
