/* What `fit` and `tune` share: the policy to search with, and what is said of a search. */
#ifndef VS_ANALYZE_FIT_SETUP_H
#define VS_ANALYZE_FIT_SETUP_H

#include "analyze/fit/capacity_search.h"
#include "replay/plan.h"

/* Opens a plan for a card other than the recorded one. `recorded` keeps its allocator, release and
 * settings, but not its room, nor its starting layout, which built up in that room. The plan has
 * the caller's limit, and no capacity. Close it afterwards, whatever the status. */
vs_status vs_setup_open(const vs_trace *trace, const vs_replay_options *options, vs_plan *plan,
                        vs_error *error);

typedef struct vs_safety {
    uint64_t capacity; /* 0 if some order never finishes */
    bool is_settled;
} vs_safety;

/* Searches above the search's lowest fit for failures, under every address order. A multiple of
 * VS_FIT_STEP in `suspect` is tried whatever the budget; 0 is none. */
vs_status vs_find_safety(vs_capacity_search *search, uint64_t budget, uint64_t suspect,
                         vs_safety *safety, vs_error *error);

static inline vs_effort vs_effort_of(const vs_pass_result *result)
{
    return (vs_effort){result->metrics.retries, result->metrics.syncs, result->metrics.driver_us};
}

/* How far a search can be trusted, given one of its results. The caller owns the notes, even if the
 * host runs out of memory, which gives false. */
bool vs_assess_search(const vs_capacity_search *search, const vs_pass_result *result,
                      vs_fidelity *fidelity, char ***notes, size_t *note_count);

#endif
