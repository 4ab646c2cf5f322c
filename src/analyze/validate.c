#include <vramsim/validate.h>

#include "base/text.h"
#include "batch/batch.h"
#include "program/sites.h"
#include "replay/gpu/side_by_side.h"

typedef struct validator {
    const vs_batch *batch;
    VS_ARRAY(vs_check *) checks;
} validator;

static void free_check(void *result)
{
    vs_check *check = result;
    if (!check)
        return;
    vs_site_clear(&check->site);
    free(check->policy);
    free(check->allocator);
    free(check->device);
    free(check);
}

static bool describe_result(const vs_pass *pass, const vs_pass_result *result, vs_check *check)
{
    const vs_gpu *gpu = pass->gpu;
    check->passed = vs_pass_reproduces(pass, result);
    check->match = result->match;
    check->lacks_ages = vs_pass_lacks_ages(pass);
    check->recorded_peak = gpu->facts[VS_FACT_PEAK_RESERVED];
    check->replayed_peak = result->peak_held;
    check->recorded_final = gpu->facts[VS_FACT_FINAL_RESERVED];
    check->replayed_final = result->final_held;
    if (!result->match.has_mismatch)
        return true;
    uint32_t allocation = gpu->events.items[result->match.event].subject;
    return vs_site_of_stack(&pass->trace->stacks, gpu->allocations.items[allocation].stack, false,
                            &check->site);
}

static vs_status carry_out(const vs_plan *plan, vs_check *check, vs_error *error)
{
    const vs_pass *pass = &plan->pass;
    *check = (vs_check){pass->gpu->number,          strdup(vs_plan_name(plan)),
                        strdup(plan->policy->name), .capacity = pass->capacity,
                        .limit = pass->limit,       .limit_inferred = plan->limit_inferred};
    if (!check->policy || !check->allocator)
        return vs_fail_no_memory(error);
    if (!vs_pass_is_simulated(pass)) {
        VS_TRY(vs_compare_with_gpu(plan, &check->sides, error));
        check->passed = check->sides.differences == 0;
        return vs_replace_text(&check->device, pass->device) ? VS_OK : vs_fail_no_memory(error);
    }
    vs_pass_result result;
    vs_status status = vs_pass_run(pass, &result, error);
    if (status == VS_OK && !describe_result(pass, &result, check))
        status = vs_fail_no_memory(error);
    vs_pass_result_clear(&result);
    return status;
}

/* A state alone is taken as it is, so checking it would prove nothing. */
static bool has_addresses(const vs_batch *batch, const vs_trace *trace)
{
    for (size_t i = 0; i < trace->gpus.count; i++) {
        if (vs_batch_selects(batch, trace, i) && trace->gpus.items[i]->addressed_count > 0)
            return true;
    }
    return false;
}

static vs_status check_item(void *context, const vs_batch_item *item, void **result,
                            vs_error *error)
{
    const validator *validating = context;
    vs_plan plan;
    vs_check *check = NULL;
    vs_status status = vs_plan_open_to_check(item->trace, &item->options, &plan, error);
    if (status == VS_OK && vs_pass_is_simulated(&plan.pass) &&
        !has_addresses(validating->batch, item->trace))
        status = vs_fail(error, VS_BAD_INPUT,
                         "it records no allocation with its address, so there is nothing to "
                         "validate against");
    if (status == VS_OK) {
        check = calloc(1, sizeof *check);
        status = check ? carry_out(&plan, check, error) : vs_fail_no_memory(error);
    }
    vs_plan_close(&plan);
    if (status == VS_OK)
        *result = check;
    else
        free_check(check);
    return status;
}

static vs_status collect_check(void *context, const vs_batch_item *item, void *check,
                               vs_error *error)
{
    (void)item;
    validator *validating = context;
    if (VS_PUSH(&validating->checks, check))
        return VS_OK;
    free_check(check);
    return vs_fail_no_memory(error);
}

vs_status vs_validate(const vs_batch *batch, vs_checks **checks, vs_error *error)
{
    *checks = NULL;
    if (batch->input_count != 1)
        return vs_fail(error, VS_BAD_INPUT, "validate takes one trace");
    vs_checks *made = calloc(1, sizeof *made);
    if (!made)
        return vs_fail_no_memory(error);
    validator validating = {batch};
    vs_batch_task task = {check_item, collect_check, free_check, &validating};
    made->trace = strdup(vs_input_name(batch->inputs));
    vs_status status = made->trace ? vs_batch_run(batch, &task, error) : vs_fail_no_memory(error);
    made->items = validating.checks.items;
    made->count = validating.checks.count;
    VS_EACH (check, &validating.checks)
        made->any_failed |= !(*check)->passed;
    if (status == VS_OK)
        *checks = made;
    else
        vs_checks_free(made);
    return status;
}

void vs_checks_free(vs_checks *checks)
{
    if (!checks)
        return;
    for (size_t i = 0; i < checks->count; i++)
        free_check(checks->items[i]);
    free(checks->items);
    free(checks->trace);
    free(checks);
}
