/* The capacity and the limit that a plan runs under, where the caller leaves them open. Every
 * policy gets those of the recording: with more, it would seem to mend every failure, and to waste
 * what it was never asked to give back. */
#include "base/arith.h"
#include "base/number.h"
#include "replay/plan.h"

bool vs_limit_is_inferred(const vs_gpu *gpu)
{
    return gpu->facts[VS_FACT_CAPACITY_LOW] && !gpu->facts[VS_FACT_LIMIT];
}

vs_status vs_plan_take_recorded_limits(vs_plan *plan, vs_error *error)
{
    vs_pass *pass = &plan->pass;
    pass->capacity = pass->gpu->facts[VS_FACT_CAPACITY];
    pass->limit = pass->gpu->facts[VS_FACT_LIMIT];
    plan->limit_inferred = vs_limit_is_inferred(pass->gpu);
    if (plan->recorded || !plan->limit_inferred)
        return VS_OK;

    /* Only a replay of the recorded allocator can tell a full card from a memory fraction. */
    vs_plan recorded = {.pass = *pass, .recorded = true, .limit_inferred = true};
    recorded.pass.policy = NULL;
    recorded.pass.device = NULL;
    vs_status status = vs_plan_recorded(&recorded, error);
    pass->capacity = recorded.pass.capacity;
    pass->limit = recorded.pass.limit;
    vs_plan_close(&recorded);
    return status;
}

uint64_t vs_context_size(const vs_gpu *gpu, const vs_profile *profile)
{
    uint64_t outside = gpu->facts[VS_FACT_OUTSIDE];
    return outside && outside <= 2 * profile->context_overhead ? outside
                                                               : profile->context_overhead;
}

vs_status vs_plan_bound_by_card(vs_plan *plan, vs_error *error)
{
    vs_pass *pass = &plan->pass;
    const uint64_t *facts = pass->gpu->facts;
    uint64_t recorded_card = facts[VS_FACT_TOTAL_MEMORY];
    uint64_t context = vs_context_size(pass->gpu, &pass->profile);
    uint64_t usable = vs_subtract_saturating(pass->total_memory, context);

    if (!pass->total_memory || pass->total_memory == recorded_card) {
        /* The recording proves that its own card could give what it took. */
        if (!recorded_card || (pass->capacity && !pass->total_memory) ||
            !vs_pass_is_simulated(pass))
            return VS_OK;
        usable = vs_max(vs_subtract_saturating(recorded_card, context),
                        vs_max(facts[VS_FACT_PEAK_RESERVED], facts[VS_FACT_CAPACITY]));
    } else if (usable == 0) {
        return vs_fail(error, VS_BAD_INPUT, "a card of %s has nothing left beside a context of %s",
                       VS_SIZE(pass->total_memory), VS_SIZE(context));
    } else if (!plan->limit_given && (recorded_card || usable < facts[VS_FACT_PEAK_RESERVED] ||
                                      usable < pass->capacity)) {
        /* It is not the card that the recording was made on. */
        plan->limit_given = true;
        plan->limit_inferred = pass->room_varies = false;
        pass->capacity = 0;
    }
    pass->capacity = pass->capacity ? vs_min(pass->capacity, usable) : usable;
    return VS_OK;
}
