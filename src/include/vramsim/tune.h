/* The PyTorch settings to recommend. vs_explain advises the same ones.
 *
 * The goal is the least memory. Settings that finish in the capacity or limit in force come first.
 * Then the smallest capacity needed wins; a fiftieth of what is cached beyond it counts too, and so
 * does 3% for each option after the first. Within 1%, the current settings win, then the more
 * usual, unless another costs far fewer syncs or far less driver time. */
#ifndef VRAMSIM_TUNE_H
#define VRAMSIM_TUNE_H

#include <vramsim/fit.h>

/* What all the changes that were tried for one GPU have in common. The strings are static. */
typedef struct vs_trial_terms {
    uint64_t capacity; /* given, or what the recording ran short of; 0 is none */
    uint64_t limit;
    const char *variable; /* of the environment, that holds the settings */
    bool on_windows;
    const char *oldest_release; /* of the chosen settings, as in vs_candidate */
    const char *obstacle;       /* why expandable segments were not tried, or NULL */
    const char *doubt;          /* what the recording leaves open, or NULL */
} vs_trial_terms;

typedef struct vs_candidate {
    char *conf;          /* the whole of the variable; "" is the defaults */
    bool is_current;     /* the settings that the search started from */
    vs_need need;        /* with any limit lifted; a safe capacity and a card only for the first */
    vs_fit_verdict fits; /* in the capacity and limit of the terms */
    bool gets_through;   /* the replay does, whatever the recording lacks */
    vs_effort effort;    /* there if it gets through, otherwise in min_capacity */
    const char *oldest_release; /* that has its options, if the trace may be older; or NULL */
} vs_candidate;

typedef struct vs_tuning {
    int gpu;
    char release[16]; /* of PyTorch */
    vs_trial_terms terms;
    uint64_t floor; /* the most that live tensors need at once */
    size_t settings_tried;

    /* The choice, then others that need less or cost less. The current settings are always among
     * them: first if nothing beats them, and otherwise last. */
    vs_candidate *candidates;
    size_t candidate_count;
} vs_tuning;

typedef struct vs_tunings {
    char *trace;
    size_t gpu_count;  /* of the trace, selected or not */
    vs_tuning **items; /* by GPU */
    size_t count;
    size_t capacity;
} vs_tunings;

typedef struct vs_tune_options {
    const char *without; /* names of options to rule out, separated by ','; may be NULL */
} vs_tune_options;

/* Searches the settings for one input. The batch's policy, `recorded` or `torch`, gives the release
 * and the current settings. */
VS_API vs_status vs_tune(const vs_batch *batch, const vs_tune_options *options,
                         vs_tunings **tunings, vs_error *error);
VS_API void vs_tunings_free(vs_tunings *tunings);

VS_API vs_status vs_tunings_document(const vs_tunings *tunings, vs_document **document,
                                     vs_error *error);

#endif
