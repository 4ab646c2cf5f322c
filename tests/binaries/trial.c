#include "binaries/trial.h"

#include "base/arith.h"
#include "base/text.h"
#include "support/tap.h"
#include "torch/torch.h"

#define REJECTED UINT64_C(0xbad)
#define ASSERTED UINT64_C(0xa55e)

static vs_status run_with(const trial *which, vs_pass *pass, const char *policy, outcome *out)
{
    vs_loaded_policy *loaded;
    VS_TRY(vs_profile_load(NULL, &pass->profile, &out->error));
    VS_TRY(vs_policy_load(policy, &(vs_load_options){0}, &loaded, &out->error));
    pass->policy = loaded;
    pass->capacity = which->capacity;
    pass->limit = which->limit;
    pass->total_memory = which->total_memory;
    pass->order = which->order;
    pass->stops_early = which->stop_after != 0;
    pass->stop_after = which->stop_after;
    vs_status status = vs_pass_run(pass, &out->result, &out->error);
    vs_policy_unload(loaded);
    return status;
}

void trial_run(const trial *which, const vs_trace *trace, size_t gpu_index, const char *allocator,
               outcome *out)
{
    char *policy = vs_format("%s%s%s", allocator, *which->settings ? "," : "", which->settings);
    REQUIRE(policy);
    vs_pass pass = {
        .trace = trace,
        .gpu = trace->gpus.items[gpu_index],
        .keep = VS_KEEP_PLACEMENTS | VS_KEEP_CALLS,
        .unrounded = true, /* as PyTorch counts */
    };
    *out = (outcome){0};
    out->error.status = run_with(which, &pass, policy, out);
    free(policy);
}

static bool meets_corruption(const trial *which, const vs_trace *trace, size_t gpu_index,
                             const char *model)
{
    outcome out;
    trial_run(which, trace, gpu_index, model, &out);
    bool met = vs_starts_with(out.result.caveat, VS_TORCH_CORRUPTS);
    vs_pass_result_clear(&out.result);
    return met;
}

trial trial_while_defined(const trial *which, const vs_trace *trace, size_t gpu_index,
                          const char *model)
{
    trial shorter = *which;
    if (!meets_corruption(which, trace, gpu_index, model))
        return shorter;
    uint64_t sound = 1;
    uint64_t corrupt = trace->gpus.items[gpu_index]->events.count;
    while (corrupt - sound > 1) {
        shorter.stop_after = sound + (corrupt - sound) / 2;
        *(meets_corruption(&shorter, trace, gpu_index, model) ? &corrupt : &sound) =
            shorter.stop_after;
    }
    shorter.stop_after = sound;
    return shorter;
}

bool trial_asserted(const outcome *out)
{
    if (out->error.status == VS_OK)
        return vs_starts_with(out->result.caveat, VS_TORCH_ASSERTS);
    return strstr(out->error.message, "INTERNAL ASSERT FAILED") != NULL;
}

bool trial_compares(const trial *which, const char *release, const char *metric)
{
    static const char *const always[] = {
        "peak_requested", "peak_allocated", "peak_active",  "peak_reserved", "final_allocated",
        "final_reserved", "device_allocs",  "device_frees", "retries",       "sync_all_streams"};
    /* Its peak can fall between two completions of one poll, whose order is a hash table's. */
    if (vs_equal(metric, "peak_inactive_split"))
        return vs_compare_versions(release, "1.4") >= 0 &&
               !(which->shape.flags & (WORKLOAD_DISORDER | WORKLOAD_SCOPE_PENDING));
    for (size_t i = 0; i < VS_COUNT_OF(always); i++)
        if (vs_equal(metric, always[i]))
            return true;
    return false;
}

uint64_t digest_text(const char *text)
{
    uint64_t digest = 0;
    while (*text)
        digest = vs_mix(digest, (unsigned char)*text++);
    return digest;
}

/* Abandoned pools are flushed in the order of a hash table, so with pools the calls of one event
 * are compared as a set. */
static uint64_t digest_calls(const trial *which, const vs_pass_result *result)
{
    bool as_sets = which->shape.flags & WORKLOAD_GRAPHS;
    uint64_t digest = 0;
    VS_EACH (call, &result->calls) {
        uint64_t one = vs_mix(vs_mix(vs_mix(call->event, call->kind), call->address), call->size);
        digest = as_sets ? digest + one : vs_mix(digest, one);
    }
    return digest;
}

uint64_t trial_digest(const trial *which, const char *release, const outcome *out)
{
    const vs_pass_result *result = &out->result;
    if (trial_asserted(out))
        return ASSERTED;
    if (out->error.status != VS_OK)
        return REJECTED;
    uint64_t digest = vs_mix(digest_calls(which, result), result->oom ? result->oom_event + 1 : 0);
    VS_EACH (placement, &result->placements)
        digest = vs_mix(vs_mix(digest, placement->address), placement->size);
    const vs_metric_field *field;
    uint64_t metrics = 0;
    for (size_t i = 0; (field = vs_metric_field_at(i)); i++)
        if (trial_compares(which, release, field->name))
            metrics += vs_mix(digest_text(field->name), vs_metric_get(&result->metrics, field));
    return vs_mix(digest, metrics);
}
