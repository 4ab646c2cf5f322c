#include "replay/plan.h"

#include "base/text.h"

vs_status vs_device_check(const char *device, vs_error *error)
{
    if (!device || vs_equal(device, "sim") || vs_equal(device, "cuda"))
        return VS_OK;
    const char *number = vs_starts_with(device, "cuda:") ? device + strlen("cuda:") : "";
    if (*number && number[strspn(number, "0123456789")] == '\0')
        return VS_OK;
    return vs_fail(error, VS_BAD_INPUT, "there is no device '%s'; use sim, cuda or cuda:N", device);
}

static vs_status load_policy(const char *policy, const vs_conditions *conditions,
                             const char *default_version, vs_loaded_policy **loaded,
                             vs_error *error)
{
    if (vs_starts_with(policy, VS_RECORDED ",") || vs_starts_with(policy, VS_RECORDED "@"))
        return vs_fail(error, VS_BAD_INPUT,
                       "policy '%s': `recorded` takes no version or options; to change a setting, "
                       "name the allocator, as in torch,expandable_segments:True",
                       policy);
    vs_load_options options = {conditions->plugin_path, default_version, false};
    return vs_policy_load(policy, &options, loaded, error);
}

vs_status vs_policy_check(const char *policy, const vs_conditions *conditions, vs_error *error)
{
    vs_loaded_policy *loaded = NULL;
    vs_status status = vs_policy_is_recorded(policy)
                           ? VS_OK
                           : load_policy(policy, conditions, NULL, &loaded, error);
    vs_policy_unload(loaded);
    return status;
}

vs_status vs_plan_open(const vs_trace *trace, const vs_replay_options *options, vs_plan *plan,
                       vs_error *error)
{
    *plan = (vs_plan){.recorded = vs_policy_is_recorded(options->policy)};
    const vs_conditions *conditions = &options->conditions;
    if (options->gpu_index >= trace->gpus.count)
        return vs_fail(error, VS_BAD_INPUT, "the trace has no GPU at index %zu",
                       options->gpu_index);
    if ((conditions->capacity | conditions->limit | conditions->total_memory) >= VS_SIZE_LIMIT)
        return vs_fail(error, VS_BAD_INPUT, "a capacity, limit or card size is too large");
    VS_TRY(vs_device_check(options->device, error));
    plan->given_room = conditions->capacity || conditions->limit;
    plan->pass = (vs_pass){
        .trace = trace,
        .gpu = trace->gpus.items[options->gpu_index],
        .capacity = conditions->capacity,
        .limit = conditions->limit,
        .total_memory = conditions->total_memory,
        .device = options->device,
        .check = options->check,
        .touch = options->touch,
        .most_samples = options->most_samples,
    };
    VS_TRY(vs_profile_load(options->profile, &plan->pass.profile, error));
    if (plan->recorded)
        return vs_plan_recorded(plan, error);
    VS_TRY(load_policy(options->policy, conditions,
                       vs_trace_property(trace, VS_PROPERTY_NEWEST_VERSION), &plan->policy, error));
    plan->pass.policy = plan->policy;
    return VS_OK;
}

void vs_plan_close(vs_plan *plan)
{
    vs_policy_unload(plan->policy);
    *plan = (vs_plan){0};
}

const char *vs_plan_name(const vs_plan *plan)
{
    return plan->recorded ? VS_RECORDED : plan->policy->name;
}

bool vs_pass_reproduces(const vs_pass *pass, const vs_pass_result *result)
{
    const vs_gpu *gpu = pass->gpu;
    size_t requests = gpu->allocations.count - gpu->initial_blocks.count - gpu->failure_count;
    bool has_evidence =
        gpu->addressed_count > 0 || (pass->adopt && gpu->initial_segments.count > 0);
    uint64_t final_reserved = gpu->facts[VS_FACT_FINAL_RESERVED];
    uint64_t peak_reserved = gpu->facts[VS_FACT_PEAK_RESERVED];
    bool same_totals = peak_reserved == 0 ||
                       (result->final_held == final_reserved && result->peak_held == peak_reserved);
    return has_evidence && result->match.matched == requests && !result->match.has_mismatch &&
           result->oom == (gpu->final_failure != VS_NONE) && same_totals;
}

bool vs_pass_lacks_ages(const vs_pass *pass)
{
    return pass->adopt && pass->limit && vs_policy_collects_garbage(pass->policy);
}
