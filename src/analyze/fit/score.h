/* What one policy takes with memory to spare, and the least that it can do with. */
#ifndef VS_ANALYZE_FIT_SCORE_H
#define VS_ANALYZE_FIT_SCORE_H

#include <vramsim/leaderboard.h>

/* Of `options`, only the policy, the GPU, the profile and the plugin path count. `min_capacity` is
 * also 0 if the recording cannot show that the program finishes. */
vs_status vs_find_score(const vs_trace *trace, const vs_replay_options *options, vs_score *score,
                        vs_error *error);

#endif
