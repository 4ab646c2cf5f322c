#include "replay/fidelity.h"

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"
#include "model/claims.h"
#include "model/run.h"

static bool is_exact(const vs_plan *plan, const vs_pass_result *result)
{
    const vs_pass *pass = &plan->pass;
    return vs_pass_reproduces(pass, result) && !(pass->trace->flags & VS_TRACE_EDITED) &&
           !(plan->policy->table.flags & VS_POLICY_ESTIMATE);
}

static bool missed_the_recording(const vs_plan *plan, const vs_pass_result *result)
{
    const vs_pass *pass = &plan->pass;
    return plan->recorded && !plan->limit_given && pass->gpu->addressed_count > 0 &&
           vs_pass_is_simulated(pass) && !(pass->trace->flags & VS_TRACE_EDITED) &&
           !(plan->policy->table.flags & VS_POLICY_ESTIMATE) && !vs_pass_reproduces(pass, result);
}

static bool lacks_something(const vs_plan *plan, const vs_pass_result *result)
{
    const vs_pass *pass = &plan->pass;
    return !vs_gpu_is_complete(pass->gpu) ||
           pass->trace->flags & (VS_TRACE_LOSSY | VS_TRACE_BLOCK_SIZES) ||
           (plan->policy->table.flags & VS_POLICY_ESTIMATE && vs_pass_is_simulated(pass)) ||
           *result->caveat || missed_the_recording(plan, result);
}

vs_fidelity vs_fidelity_of(const vs_plan *plan, const vs_pass_result *result)
{
    if (is_exact(plan, result))
        return VS_FIDELITY_EXACT;
    if (plan->pass.gpu->final_failure != VS_NONE)
        return VS_FIDELITY_LOWER_BOUND;
    return lacks_something(plan, result) ? VS_FIDELITY_ESTIMATE : VS_FIDELITY_PREDICTED;
}

/* `recorded_peak` is 0 if the recording does not give it. */
static bool note_miss(vs_run *run, const vs_match *match, uint64_t recorded_peak)
{
    return vs_run_add_note(run,
                           "%s of %s %s recorded address%s%s; `vramsim "
                           "validate` shows the difference.",
                           VS_COUNT(match->matched), VS_COUNT(match->allocations),
                           match->allocations == 1 ? "allocation is at its"
                                                   : "allocations are at their",
                           recorded_peak ? ", and the recording peaked at " : "",
                           recorded_peak ? VS_SIZE(recorded_peak) : "");
}

static bool note_recorded(vs_run *run, const vs_plan *plan, const vs_pass_result *result)
{
    const vs_pass *pass = &plan->pass;
    const uint64_t *facts = pass->gpu->facts;
    bool ok = true;
    if (plan->assumed_allocator)
        ok &= vs_run_add_note(run, "The trace does not name its allocator, so `recorded` is %s.",
                              plan->policy->name);
    if (pass->room_varies)
        ok &= vs_run_add_note(run,
                              "The recording ran short of memory, but no one capacity explains it: "
                              "memory outside the allocator came and went. `recorded` is refused "
                              "where the recording was, and has at most %s.",
                              VS_SIZE(pass->capacity));
    if (missed_the_recording(plan, result))
        ok &= note_miss(run, &result->match, facts[VS_FACT_PEAK_RESERVED]);
    if (missed_the_recording(plan, result) && vs_pass_lacks_ages(pass))
        ok &= vs_run_add_note(run, VS_NOTE_LACKS_AGES);
    if (plan->dropped_layout)
        ok &= vs_run_add_note(run, "The recording starts with more reserved than the memory given, "
                                   "in which that cache would not have built up.");
    return ok;
}

static bool note_gaps(vs_run *run, const vs_plan *plan, const vs_pass_result *result)
{
    const vs_pass *pass = &plan->pass;
    bool ok = true;
    vs_claims claims = vs_claims_of(run->coverage | vs_gpu_coverage(pass->trace, pass->gpu),
                                    plan->policy->name, vs_plan_starts_as_recorded(plan));
    if (claims.reason)
        ok &= vs_run_add_note(run, "%s", claims.reason);
    if (pass->trace->flags & VS_TRACE_BLOCK_SIZES)
        ok &= vs_run_add_note(run, "The trace holds block sizes, not the sizes requested.");
    if (plan->policy->table.flags & VS_POLICY_ESTIMATE && vs_pass_is_simulated(pass))
        ok &= vs_run_add_note(run, "This policy is a model fitted to measurements.");
    if (pass->gpu->facts[VS_FACT_MARGIN])
        ok &= vs_run_add_note(run,
                              "The edit may put peak reserved off by %s%%, so the job is taken to "
                              "fit only with that much to spare.",
                              VS_COUNT(pass->gpu->facts[VS_FACT_MARGIN]));
    if (*result->caveat)
        ok &= vs_run_add_note(run, "%s", result->caveat);
    return ok;
}

static bool collection_is_idle(const vs_pass *pass)
{
    return vs_policy_collects_garbage(pass->policy) && pass->limit == 0 &&
           !strstr(pass->policy->settings, "memory_fraction");
}

/* Some policies size a reservation or a pool by the card, even with no capacity to stop them. */
static bool outgrew_assumed_card(const vs_pass *pass, const vs_pass_result *result)
{
    vs_device_properties card = vs_pass_properties(pass);
    return result->oom && !pass->capacity && !pass->limit && vs_pass_is_simulated(pass) &&
           card.total_is_assumed &&
           vs_add_saturating(result->metrics.final_reserved, result->oom_size) > card.total_memory;
}

static bool note_inferred_limit(vs_run *run, const vs_pass *pass)
{
    const char *kind = pass->limit ? "limit" : "capacity";
    vs_short_text low = vs_size_text(pass->gpu->facts[VS_FACT_CAPACITY_LOW]);
    vs_short_text high = vs_size_text(pass->gpu->facts[VS_FACT_CAPACITY_HIGH]);
    if (vs_equal(low.text, high.text))
        return vs_run_add_note(run, "The recording ran short of memory at %s; replays use that %s.",
                               low.text, kind);
    return vs_run_add_note(
        run, "The recording ran short of memory between %s and %s; replays use a %s of %s.",
        low.text, high.text, kind, VS_SIZE(pass->limit ? pass->limit : pass->capacity));
}

static bool note_conditions(vs_run *run, const vs_pass *pass, const vs_pass_result *result)
{
    bool ok = true;
    if (collection_is_idle(pass))
        ok &= vs_run_add_note(run, "Garbage collection is off, as there is no memory fraction; "
                                   "give one with --limit.");
    if (outgrew_assumed_card(pass, result))
        ok &= vs_run_add_note(run,
                              "It outgrows the card, whose size is assumed to be %s; give the "
                              "real one with --total-memory.",
                              VS_SIZE(vs_pass_properties(pass).total_memory));
    return ok;
}

static bool note_orders(vs_run *run)
{
    uint64_t low;
    uint64_t high;
    vs_run_range(run, &low, &high);
    for (int order = 0; order < VS_ORDER_COUNT; order++) {
        if (run->orders[order].oom != run->oom)
            return vs_run_add_note(run, "Whether it fits depends on the addresses that the driver "
                                        "hands out.");
    }
    return run->margin || low == high ||
           vs_run_add_note(run,
                           "Peak reserved lies between %s and %s, depending on the "
                           "addresses that the driver hands out.",
                           VS_SIZE(low), VS_SIZE(high));
}

bool vs_run_assess(vs_run *run, const vs_plan *plan, const vs_pass_result *result)
{
    run->fidelity = vs_fidelity_of(plan, result);
    bool ok = !plan->recorded || note_recorded(run, plan, result);
    if (plan->limit_inferred && !plan->pass.room_varies)
        ok &= note_inferred_limit(run, &plan->pass);
    ok &= note_conditions(run, &plan->pass, result);
    if (run->fidelity == VS_FIDELITY_EXACT && plan->pass.gpu->events.count == 0)
        ok &= vs_run_add_note(run, "The snapshot has no events to replay, so its state is shown as "
                                   "recorded.");
    if (run->fidelity == VS_FIDELITY_EXACT)
        return ok;
    ok &= note_gaps(run, plan, result);
    for (size_t i = 0; vs_trace_note(plan->pass.trace, i); i++)
        ok &= vs_run_add_note(run, "%s", vs_trace_note(plan->pass.trace, i));
    return ok && (!vs_pass_is_simulated(&plan->pass) || note_orders(run));
}
