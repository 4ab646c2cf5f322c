/* An explanation in the making: what its parts share, and the parts in the order that they run. */
#ifndef VS_ANALYZE_EXPLAIN_STATE_H
#define VS_ANALYZE_EXPLAIN_STATE_H

#include <vramsim/explain.h>

#include "analyze/recommend/recommend.h"
#include "model/claims.h"
#include "program/demand.h"
#include "program/forecast.h"
#include "replay/plan.h"

typedef struct vs_explain_state {
    const vs_explain_options *options;
    const vs_replay_options *replay;
    const vs_peers *peers; /* or NULL */
    const vs_workers *workers;
    const vs_trace *trace;
    const vs_gpu *gpu;
    vs_plan plan;
    vs_pass_result whole; /* with its driver calls, and its placements if any request failed */
    vs_program program;
    vs_forecast forecast;
    vs_claims claims;
    bool nothing_fits; /* no setting that was tried gets through */

    uint64_t events_done;  /* at the moment */
    uint32_t failed_event; /* of the request to explain, or VS_NONE */
    bool failure_replayed; /* the replay fails there too */
    vs_layout layout;      /* at the moment */

    vs_explanation *explanation;
    vs_error *error;
} vs_explain_state;

/* moment.c: settles the moment and the failure to explain, and takes the layout. */
vs_status vs_find_moment(vs_explain_state *state);

/* breakdown.c: the shares and the map. */
vs_status vs_break_down(vs_explain_state *state);

/* holders.c: the holders, and their places in the map. */
vs_status vs_find_holders(vs_explain_state *state);
void vs_free_holders(vs_explanation *explanation);

/* diagnosis.c */
vs_status vs_diagnose(vs_explain_state *state);

/* growth.c */
vs_status vs_find_growth(vs_explain_state *state);

/* outline.c: the program's steps, phase and roles; what a failure needs, before the advice; and its
 * outlook, after. */
vs_status vs_find_outline(vs_explain_state *state);
void vs_weigh_failure(vs_explain_state *state);
void vs_settle_outlook(vs_explain_state *state);

/* advice.c */
vs_status vs_find_advice(vs_explain_state *state);
void vs_advice_clear(vs_advice *advice);

/* paged.c: part of the advice, once the plan has its other entries. */
vs_status vs_consider_paged(vs_explain_state *state, const vs_recommender *recommender);

/* best_case.c */
vs_status vs_find_best_case(vs_explain_state *state);

static inline vs_outcome vs_outcome_of(const vs_trial *trial)
{
    return (vs_outcome){vs_verdict_of(trial->claims, trial->gets_through),
                        trial->metrics.peak_reserved, trial->metrics.syncs, trial->min_capacity,
                        trial->syncs_in_min_capacity};
}

/* Whether `size` is known, not 0, and so far below `other` that it is worth a change. */
static inline bool vs_is_notably_less(uint64_t size, uint64_t other)
{
    uint64_t one_large_segment = 20 * VS_MIB;
    return size && vs_subtract_saturating(other, size) > vs_max(one_large_segment, other / 20);
}

#endif
