#include "device/profile.h"

#include "base/arith.h"

/* One H200 with driver 580: lines through the medians of cudaMalloc and cudaFree from 2 MiB to
 * 2 GiB. Maps and unmaps are priced like them. */
static const vs_profile BUILT_IN = {
    .gpu = "NVIDIA H200",
    .total_memory = UINT64_C(150109880320),
    .context_overhead = 552402944,
    .granularity = 2 * VS_MIB,
    .costs = {[VS_CALL_ALLOCATE] = {60000, 135000},
              [VS_CALL_FREE] = {52000, 723000},
              [VS_CALL_MAP] = {60000, 135000},
              [VS_CALL_UNMAP] = {52000, 723000}},
};

vs_status vs_profile_load(const char *path, vs_profile *profile, vs_error *error)
{
    if (path)
        return vs_fail(error, VS_BAD_INPUT, "this build cannot read device profiles");
    *profile = BUILT_IN;
    return VS_OK;
}

uint64_t vs_profile_cost(const vs_profile *profile, const vs_call *call)
{
    const vs_cost *cost = &profile->costs[call->kind];
    uint64_t scaled;
    if (__builtin_mul_overflow(call->size / VS_MIB, cost->per_gib_ns, &scaled))
        return UINT64_MAX;
    return vs_add_saturating(cost->fixed_ns, scaled / (VS_GIB / VS_MIB));
}
