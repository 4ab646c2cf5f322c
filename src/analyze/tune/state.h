/* A tuning in the making: the sets of a space, and how each has done so far. */
#ifndef VS_ANALYZE_TUNE_STATE_H
#define VS_ANALYZE_TUNE_STATE_H

#include <vramsim/tune.h>

#include "analyze/fit/setup.h"
#include "analyze/tune/search_space.h"

#define VS_CURRENT 0 /* the trial with the current settings */

/* A further option must save one part in this many of the capacity. Less than that is mostly the
 * luck of one trace. */
#define VS_WORTHWHILE_SHARE 100

typedef struct vs_trial {
    vs_capacity_search search; /* zeroed, and so not finishing, if it did not qualify */
    uint64_t digest;           /* of its placements in min_capacity */
    unsigned complexity;
    bool is_allowed;
    bool is_finalist; /* searched as far as vs_find_fit would */

    /* As in vs_candidate. */
    uint64_t min_capacity;
    bool fits;
    vs_effort effort;
} vs_trial;

typedef VS_ARRAY(size_t) vs_trial_list;

typedef struct vs_tune_state {
    const vs_tune_options *options;
    vs_plan plan;
    uint64_t floor;
    vs_search_space space;
    VS_ARRAY(vs_trial) trials; /* by set */
    vs_trial_list shortlist;   /* in the order of vs_tuning.candidates */
    size_t measurements;       /* done in earlier heats */
    vs_error *error;
} vs_tune_state;

/* search.c: enters sets round by round, and leaves a shortlist of finalists. */
vs_status vs_search_settings(vs_tune_state *state);

/* frontier.c */

/* The allowed trials that finish: those that fit first, by capacity, the simpler among equals.
 * False if the host is out of memory. */
bool vs_rank_trials(const vs_tune_state *state, bool finalists_only, vs_trial_list *ranking);

/* Draws up the shortlist afresh. False if the host is out of memory. */
bool vs_draw_shortlist(vs_tune_state *state, bool finalists_only);

#endif
