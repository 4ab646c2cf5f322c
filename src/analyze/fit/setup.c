#include "analyze/fit/setup.h"

#include "base/arith.h"
#include "base/text.h"
#include "model/run.h"
#include "replay/fidelity.h"

vs_status vs_setup_open(const vs_trace *trace, const vs_replay_options *options, vs_plan *plan,
                        vs_error *error)
{
    *plan = (vs_plan){0};
    if ((options->conditions.capacity | options->conditions.limit) >= VS_SIZE_LIMIT)
        return vs_fail(error, VS_BAD_INPUT, "the capacity or the limit is too large");

    /* The release is told by its addresses, which only the recorded room reproduces. */
    vs_replay_options as_recorded = *options;
    as_recorded.conditions.capacity = as_recorded.conditions.limit = 0;
    as_recorded.device = NULL;
    as_recorded.touch = false;
    VS_TRY(vs_plan_open(trace, &as_recorded, plan, error));
    plan->limit_inferred = plan->pass.room_varies = plan->pass.adopt = false;
    plan->pass.capacity = 0;
    plan->pass.limit = options->conditions.limit;
    return VS_OK;
}

/* If an order cannot finish at all, as may happen under a limit, no capacity is safe. */
static vs_status raise_safety(vs_capacity_search *search, uint64_t budget, uint64_t suspect,
                              vs_safety *safety, vs_error *error)
{
    if (!search->finishes) {
        safety->capacity = 0;
        return VS_OK;
    }
    VS_TRY(vs_search_probe(search, suspect, error));
    VS_TRY(vs_search_continue(search, VS_HIGHEST_FAILURE, vs_add_saturating(search->work, budget),
                              error));
    safety->capacity = vs_search_edge(search, VS_HIGHEST_FAILURE);
    safety->is_settled &= vs_search_is_settled(search, VS_HIGHEST_FAILURE);
    return VS_OK;
}

/* Each order need only be searched above the failures of those before it. */
vs_status vs_find_safety(vs_capacity_search *search, uint64_t budget, uint64_t suspect,
                         vs_safety *safety, vs_error *error)
{
    *safety = (vs_safety){.is_settled = true};
    vs_status status = raise_safety(search, budget, suspect, safety, error);
    if (search->pass.policy->table.flags & VS_POLICY_IGNORES_ADDRESSES)
        return status;
    vs_pass pass = search->pass;
    for (int order = VS_ORDER_MODEL + 1;
         status == VS_OK && safety->capacity && order < VS_ORDER_COUNT; order++) {
        vs_capacity_search other;
        pass.order = (vs_order)order;
        status = vs_search_open(&other, &pass, safety->capacity, error);
        if (status == VS_OK)
            status = raise_safety(&other, budget, suspect, safety, error);
        vs_search_close(&other);
    }
    return status;
}

bool vs_assess_search(const vs_capacity_search *search, const vs_pass_result *result,
                      vs_fidelity *fidelity, char ***notes, size_t *note_count)
{
    /* Where an edge lies is a prediction, even if the pass there happens to match the recording. */
    vs_pass_result unmatched = *result;
    unmatched.match.has_mismatch = true;
    vs_plan plan = {.pass = search->pass, .policy = (vs_loaded_policy *)search->pass.policy};
    vs_run run = {0};
    bool ok = vs_run_assess(&run, &plan, &unmatched);
    if (search->pass.gpu->events.count == 0)
        ok &= vs_run_add_note(&run, "The trace has no events, so this says only what its last "
                                    "blocks need. Record with memory history for a real answer.");
    if (search->pass.trace->flags & VS_TRACE_DRIVER_CALLS &&
        !vs_equal(search->pass.policy->table.name, "cuda-malloc"))
        ok &= vs_run_add_note(&run, "The trace holds driver calls, not tensors, so this allocator "
                                    "sits on top of any that the program has.");
    *fidelity = run.fidelity;
    *notes = run.notes;
    *note_count = run.note_count;
    return ok;
}
