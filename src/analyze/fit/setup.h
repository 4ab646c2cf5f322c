/* What `fit` and the recommender share: the policy to search with, and what may be said of it. */
#ifndef VS_ANALYZE_FIT_SETUP_H
#define VS_ANALYZE_FIT_SETUP_H

#include "analyze/fit/capacity_search.h"
#include "model/claims.h"
#include "program/forecast.h"
#include "replay/plan.h"

typedef struct vs_setup {
    vs_plan plan;     /* under the conditions of the recording */
    vs_pass pass;     /* its policy on the forecast, with no capacity, limit or recorded cache */
    size_t gpu_index; /* in the trace of that pass */
    vs_forecast forecast;
    bool owns_forecast;
    uint64_t capacity;          /* the caller's, or what the caller's card leaves; 0 is none */
    uint64_t limit;             /* the caller's */
    const char *oldest_release; /* of PyTorch that the program may run on */
    const char *obstacle;       /* to expandable segments; see vs_expandable_obstacle */
} vs_setup;

/* Refuses a recording that cannot tell what its program needs. With no `forecast` it makes one.
 * Close the setup afterwards, whatever the status. */
vs_status vs_setup_open(vs_setup *setup, const vs_trace *trace, const vs_forecast *forecast,
                        const vs_replay_options *options, vs_error *error);
void vs_setup_close(vs_setup *setup);

/* What a pass with this policy shows, without the recorded cache. */
static inline vs_claims vs_setup_claims(const vs_setup *setup, const vs_loaded_policy *loaded)
{
    return vs_claims_of(setup->forecast.coverage, loaded->name, false);
}

/* A static sentence on what the recording leaves open for this policy, or NULL. */
const char *vs_setup_doubt(const vs_setup *setup, const vs_loaded_policy *policy);

/* Whether the policy is `recorded`, and the cache that a mid-run recording starts with would have
 * built up in this capacity and limit too: the recording stayed within them. */
bool vs_setup_keeps_cache(const vs_setup *setup, uint64_t capacity, uint64_t limit);

/* What a replay that finishes, or not, says of the program. */
vs_fit_verdict vs_verdict_of(vs_claims claims, bool finishes);

/* A replay notes what its recording leaves open without a look at the steps. This corrects that.
 * False if the host is out of memory. */
bool vs_note_known_rest(vs_run *run, const vs_forecast *forecast);

/* Fills in a zeroed need from a search that has been done; all but its safe capacity. `effort` is
 * that in its smallest capacity. Clear the need afterwards, whatever the status. */
vs_status vs_describe_need(const vs_setup *setup, const vs_capacity_search *search, vs_need *need,
                           vs_effort *effort, vs_error *error);
void vs_need_set_safe(const vs_setup *setup, vs_need *need, uint64_t safe_capacity);
void vs_need_clear(vs_need *need);

/* fit.c: sets `is_best` among the fits of one GPU. */
vs_status vs_mark_best_fit(vs_fit *const *fits, size_t count, vs_error *error);

/* Refuses a batch that has not exactly one input, or too many policies for `command`. */
vs_status vs_check_one_input(const vs_batch *batch, const char *command, size_t most_policies,
                             vs_error *error);

static inline vs_effort vs_effort_of(const vs_pass_result *result)
{
    return (vs_effort){result->metrics.retries, result->metrics.syncs, result->metrics.driver_us};
}

#endif
