/* The state of a search for settings, and the replays of one change under its terms. */
#ifndef VS_ANALYZE_RECOMMEND_TRIAL_H
#define VS_ANALYZE_RECOMMEND_TRIAL_H

#include <vramsim/tune.h>

#include "analyze/fit/setup.h"
#include "analyze/recommend/ranking.h"
#include "analyze/recommend/search_space.h"

#define VS_CURRENT 0 /* the trial of the current settings */
#define VS_MOST_SHOWN 5

/* The other ranks of a job, on which a change must do well too. */
typedef struct vs_peers {
    vs_batch batch;
    bool only_for_a_change; /* no settings are tried on them if the current ones are the choice */
} vs_peers;

/* The replays of one change. */
typedef struct vs_trial {
    vs_capacity_search search; /* with the limit lifted, unless garbage collection needs it */
    vs_claims claims;
    bool gets_through; /* under the terms, */
    vs_metrics metrics;
    uint64_t unlimited_peak; /* reserved */
    uint64_t min_capacity;   /* 0 if it never finishes, or the recording cannot tell */
    uint64_t syncs_in_min_capacity;
    vs_effort effort; /* as in vs_candidate */
    bool is_finalist; /* searched as far as vs_find_fits would */
    bool is_for_job;  /* its figures are the worst of all ranks; not those of its search */
} vs_trial;

typedef struct vs_recommender {
    vs_setup setup;
    vs_trial_terms terms;
    bool keeps_cache; /* the current settings start with that of a mid-run recording */
    vs_search_space space;
    VS_ARRAY(vs_trial) trials;       /* by set */
    VS_ARRAY(vs_standing) standings; /* likewise */
    size_t shown[VS_MOST_SHOWN];     /* in the order of vs_tuning.candidates */
    size_t shown_count;
    const vs_peers *peers; /* or NULL */
    const vs_workers *workers;
    size_t tasks_done;
} vs_recommender;

/* Sets only the setup and the terms. Close it afterwards, whatever the status. */
vs_status vs_recommender_open(vs_recommender *recommender, const vs_trace *trace,
                              const vs_forecast *forecast, const vs_replay_options *options,
                              vs_error *error);
void vs_recommender_close(vs_recommender *recommender);

/* The pass of the setup, under another policy. */
vs_pass vs_trial_pass(const vs_recommender *recommender, const vs_loaded_policy *loaded);

/* Opens the search of a zeroed trial, and replays it under the terms. */
vs_status vs_start_trial(const vs_recommender *recommender, vs_pass pass, bool keeps_cache,
                         vs_trial *trial, vs_error *error);

/* Looks for its smallest capacity, with a budget as in vs_search_continue. */
vs_status vs_search_trial(const vs_recommender *recommender, vs_trial *trial, uint64_t budget,
                          vs_error *error);

/* Fills in a zeroed trial of set `index` on an edit of the setup's trace. */
vs_status vs_try_edited(const vs_recommender *recommender, size_t index, const vs_trace *edited,
                        vs_trial *trial, vs_error *error);

/* Fills in a zeroed trial of `policy`, or of the current one, on `edited` or the setup's trace. Its
 * smallest capacity is searched only if it fails in `enough`, and not at all if that is 0. */
vs_status vs_try_as_peer(const vs_recommender *recommender, const vs_loaded_policy *policy,
                         const vs_trace *edited, uint64_t enough, vs_trial *trial, vs_error *error);

#endif
