/* An explanation in the making: what its parts share, and the parts in the order that they run. */
#ifndef VS_ANALYZE_EXPLAIN_STATE_H
#define VS_ANALYZE_EXPLAIN_STATE_H

#include <vramsim/explain.h>

#include "model/claims.h"
#include "program/demand.h"
#include "program/forecast.h"
#include "replay/plan.h"

typedef struct vs_explain_state {
    const vs_explain_options *options;
    const vs_replay_options *replay;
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

#endif
