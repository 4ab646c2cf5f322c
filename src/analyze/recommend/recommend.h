/* The search for the settings to recommend, behind `explain`, `tune` and the report. */
#ifndef VS_ANALYZE_RECOMMEND_RECOMMEND_H
#define VS_ANALYZE_RECOMMEND_RECOMMEND_H

#include "analyze/recommend/trial.h"

/* Searches the settings of one GPU; of a policy other than `torch`, only the current ones.
 * `without` is as in vs_tune_options, `forecast` as for vs_setup_open, and `peers` may be NULL.
 * Close the recommender afterwards, whatever the status. */
vs_status vs_recommend(vs_recommender *recommender, const vs_trace *trace,
                       const vs_forecast *forecast, const vs_replay_options *options,
                       const char *without, const vs_peers *peers, const vs_workers *workers,
                       vs_error *error);

/* Sets `*oldest` as in vs_candidate, for set `index`. */
vs_status vs_find_oldest_release(const vs_recommender *recommender, size_t index,
                                 const char **oldest, vs_error *error);

/* tune.c: vs_tune for one rank of a job. */
vs_status vs_tune_with_peers(const vs_batch *batch, const vs_tune_options *options,
                             const vs_peers *peers, vs_tunings **tunings, vs_error *error);

#endif
