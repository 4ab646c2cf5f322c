/* The PyTorch settings under which a trace fits in the least memory. */
#ifndef VRAMSIM_TUNE_H
#define VRAMSIM_TUNE_H

#include <vramsim/fit.h>
#include <vramsim/workers.h>

typedef struct vs_candidate {
    char *policy;    /* canonical */
    char *conf;      /* the whole of PYTORCH_CUDA_ALLOC_CONF; "" is the defaults */
    bool is_current; /* the settings that the search started from */

    bool finishes;          /* on an unlimited device. If not, the figures are 0 */
    uint64_t min_capacity;  /* as vs_find_fit gives it */
    uint64_t safe_capacity; /* likewise, for the first candidate only; otherwise 0 */
    uint64_t peak_reserved; /* on an unlimited device */
    bool fits;              /* in the capacity given; with none, the same as `finishes` */
    vs_effort effort;       /* in the capacity given if it fits there, else in min_capacity */

    bool needs_limit;        /* collects garbage only because the caller's limit is in force */
    char oldest_release[16]; /* that has its options, if the trace may be older; otherwise "" */
    vs_fidelity fidelity;
    char **notes;
    size_t note_count;
} vs_candidate;

typedef struct vs_tuning {
    int gpu;
    char release[16];  /* of PyTorch */
    uint64_t capacity; /* as given; 0 is none */
    uint64_t limit;
    uint64_t floor; /* the most that live tensors ask for at once */
    size_t settings_tried;

    /* The choice, then the rest of the frontier of capacity against syncs and driver time. The
     * current settings are always among them, and first if nothing beats them. */
    vs_candidate *candidates;
    size_t candidate_count;
} vs_tuning;

typedef struct vs_tune_options {
    /* The policy, `recorded` or `torch`, gives the release and the current settings. Given a
     * capacity, the choice is the cheapest with ample room there, if there is one. A limit stays in
     * force. */
    vs_replay_options replay;
    const char *without; /* names of options to rule out, separated by ','; may be NULL */
    vs_workers workers;
} vs_tune_options;

/* Searches the settings for one GPU of a trace. */
VS_API vs_status vs_tune(const vs_trace *trace, const vs_tune_options *options, vs_tuning **tuning,
                         vs_error *error);
VS_API void vs_tuning_free(vs_tuning *tuning);

#endif
