#include "replay/plan.h"

#include "base/number.h"
#include "base/text.h"
#include "model/claims.h"
#include "model/run.h"
#include "replay/offline/policy.h"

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

static vs_status check_platform(const vs_trace *trace, const vs_gpu *gpu, vs_error *error)
{
    vs_status status = trace->platform == VS_PLATFORM_ASCEND
                           ? vs_check_coverage(vs_gpu_coverage(trace, gpu), error)
                           : VS_OK;
    if (status != VS_OK && gpu->facts[VS_FACT_PEAK_RESERVED])
        vs_error_prefix(error, "It reserved %s at its peak. ",
                        VS_SIZE(gpu->facts[VS_FACT_PEAK_RESERVED]));
    return status;
}

static vs_status settle(vs_plan *plan, const vs_replay_options *options, vs_error *error)
{
    vs_pass *pass = &plan->pass;
    if (!plan->recorded) {
        VS_TRY(load_policy(options->policy, &options->conditions,
                           vs_trace_property(pass->trace, VS_PROPERTY_NEWEST_VERSION),
                           &plan->policy, error));
        pass->policy = plan->policy;
    }
    if (!plan->limit_given)
        VS_TRY(vs_plan_take_recorded_limits(plan, error));
    if (plan->recorded)
        VS_TRY(vs_plan_recorded(plan, error));
    if (!options->conditions.as_given)
        VS_TRY(vs_plan_bound_by_card(plan, error));
    vs_plan_drop_oversized_layout(plan);
    return VS_OK;
}

vs_status vs_plan_open_to_check(const vs_trace *trace, const vs_replay_options *options,
                                vs_plan *plan, vs_error *error)
{
    *plan = (vs_plan){.recorded = vs_policy_is_recorded(options->policy)};
    const vs_conditions *conditions = &options->conditions;
    if (options->gpu_index >= trace->gpus.count)
        return vs_fail(error, VS_BAD_INPUT, "the trace has no GPU at index %zu",
                       options->gpu_index);
    if ((conditions->capacity | conditions->limit | conditions->total_memory) >= VS_SIZE_LIMIT)
        return vs_fail(error, VS_BAD_INPUT, "a capacity, limit or card size is too large");
    VS_TRY(vs_device_check(options->device, error));
    plan->limit_given = conditions->capacity || conditions->limit || conditions->as_given;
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
    if (options->profile)
        plan->pass.profile = *options->profile;
    else
        VS_TRY(vs_profile_load(NULL, &plan->pass.profile, error));
    VS_TRY(check_platform(trace, plan->pass.gpu, error));
    VS_TRY(settle(plan, options, error));
    bool is_offline = !plan->recorded && plan->policy->table.create == vs_offline_policy.create;
    return is_offline ? vs_packing_new(plan->pass.gpu, &plan->pass.packing, error) : VS_OK;
}

/* An RMM log does not name its memory resource, so only its addresses can show that it was a pool.
 */
static vs_status check_guess(const vs_plan *plan, vs_error *error)
{
    const vs_pass *pass = &plan->pass;
    if (!plan->recorded || pass->trace->flags & VS_TRACE_EDITED ||
        !vs_equal(vs_trace_property(pass->trace, VS_PROPERTY_FORMAT), "rmm-log") ||
        !vs_equal(vs_trace_property(pass->trace, VS_PROPERTY_ALLOCATOR), "rmm-pool"))
        return VS_OK;
    vs_plan unbounded = {.pass = {pass->trace, pass->gpu, .profile = pass->profile},
                         .recorded = true};
    vs_status status = vs_plan_recorded(&unbounded, error);
    bool reproduces = unbounded.reproduces;
    vs_plan_close(&unbounded);
    if (status != VS_OK || reproduces)
        return status;
    return vs_fail(error, VS_BAD_INPUT,
                   "`recorded` is unknown: an RMM log does not name its memory resource, and a "
                   "default pool does not reproduce its addresses; name one, as in -p cuda-malloc, "
                   "-p rmm-pool,preallocate:True or -p rmm-pool,initial_size:SIZE");
}

vs_status vs_plan_open(const vs_trace *trace, const vs_replay_options *options, vs_plan *plan,
                       vs_error *error)
{
    VS_TRY(vs_plan_open_to_check(trace, options, plan, error));
    return check_guess(plan, error);
}

vs_replay_options vs_options_like(const vs_run *run, const char *plugin_path)
{
    const vs_run_spec *spec = &run->spec;
    return (vs_replay_options){
        .policy = run->policy,
        .conditions = {spec->limit_inferred ? 0 : spec->capacity,
                       spec->limit_inferred ? 0 : spec->limit, spec->total_memory, plugin_path},
        .profile = vs_run_profile(run),
    };
}

vs_status vs_options_of_run(const vs_trace *trace, const vs_run *run, const char *plugin_path,
                            vs_replay_options *options, vs_error *error)
{
    const vs_run_spec *spec = &run->spec;
    *options = vs_options_like(run, plugin_path);
    if (!spec->limit_inferred || !vs_policy_is_recorded(run->policy))
        options->conditions =
            (vs_conditions){spec->capacity, spec->limit, spec->total_memory, plugin_path, true};
    for (; options->gpu_index < trace->gpus.count; options->gpu_index++) {
        if (trace->gpus.items[options->gpu_index]->number == spec->gpu)
            return VS_OK;
    }
    return vs_fail(error, VS_BAD_INPUT, "the trace %s has no GPU %d", run->trace, spec->gpu);
}

void vs_plan_close(vs_plan *plan)
{
    vs_packing_free(plan->pass.packing);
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
