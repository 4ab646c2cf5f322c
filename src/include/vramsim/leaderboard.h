/* Many policies over many traces, ranked by the smallest card that they need. */
#ifndef VRAMSIM_LEADERBOARD_H
#define VRAMSIM_LEADERBOARD_H

#include <vramsim/batch.h>

/* Below this, the size of a policy's first segment would decide, and swamp any mean. */
#define VS_TINY_FLOOR (UINT64_C(64) << 20)

/* One policy on one GPU of one trace. All but `min_capacity` are from an unlimited device. */
typedef struct vs_score {
    uint64_t peak_requested;
    uint64_t peak_reserved;
    uint64_t min_capacity; /* as vs_find_fits gives it; 0 if the policy never finishes */
    uint64_t floor;        /* the least that the program needs at once */
    uint64_t syncs;
    uint64_t driver_us;
    bool is_estimate;
} vs_score;

typedef struct vs_scored_trace {
    char *name;
    int gpu;
    vs_score *scores; /* one for each policy, in the order of `standings` */
} vs_scored_trace;

/* A trace on which the policy never finishes has an efficiency of 0, and no card. */
typedef struct vs_policy_standing {
    char *policy;           /* as it was named */
    double mean_efficiency; /* peak_requested / peak_reserved */
    double worst_efficiency;
    double mean_card; /* min_capacity / floor */
    double worst_card;
    uint64_t syncs; /* totals */
    uint64_t driver_us;
    size_t failures;  /* traces on which it never finishes */
    size_t estimates; /* and on which its figures are estimates */
} vs_policy_standing;

typedef struct vs_leaderboard {
    vs_policy_standing *standings; /* the best first: by failures, and then by mean_card */
    size_t policy_count;
    vs_scored_trace *traces;
    size_t trace_count;

    /* Recordings that do not show a whole run that finished. Then, unless no other is left, those
     * that are tiny: their tensors need less than VS_TINY_FLOOR. */
    size_t left_out;
    char **left_out_names;
    size_t tiny;
} vs_leaderboard;

typedef struct vs_leaderboard_options {
    bool only_named; /* otherwise the usual rivals join the batch's policies */
} vs_leaderboard_options;

/* The inputs may be folders. The conditions of the batch and of the recordings play no part. */
VS_API vs_status vs_find_leaderboard(const vs_batch *batch, const vs_leaderboard_options *options,
                                     vs_leaderboard **leaderboard, vs_error *error);
VS_API void vs_leaderboard_free(vs_leaderboard *leaderboard);

VS_API vs_status vs_leaderboard_document(const vs_leaderboard *leaderboard, vs_document **document,
                                         vs_error *error);

#endif
