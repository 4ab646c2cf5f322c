/* The smallest capacity that a trace fits in. */
#ifndef VRAMSIM_FIT_H
#define VRAMSIM_FIT_H

#include <vramsim/replay.h>

/* Capacities are searched in multiples of this, the driver's page. */
#define VS_FIT_STEP (2 * VS_MIB)

/* What a replay of the whole trace cost at one capacity. */
typedef struct vs_effort {
    uint64_t retries;
    uint64_t syncs;
    uint64_t driver_us;
} vs_effort;

/* The answer for the capacity that the caller asked about. */
typedef struct vs_fit_answer {
    uint64_t capacity; /* 0 if there was no question; then nothing else is set */
    bool fits;         /* under the modelled address order, as vs_replay would find */
    bool fits_every_order;
    uint64_t oom_event; /* unless it fits */
    vs_effort effort;   /* if it does */
} vs_fit_answer;

typedef struct vs_fit {
    int gpu;
    char *policy;      /* canonical; for `recorded`, what that stands for */
    bool was_recorded; /* asked for as `recorded` */
    uint64_t limit;    /* in force at every capacity; 0 is none */
    uint64_t floor;    /* the most that live tensors ask for at once */

    bool finishes;          /* on an unlimited device. If not, the next five are 0 */
    uint64_t min_capacity;  /* it finishes here, and not one step lower */
    uint64_t safe_capacity; /* from here up all capacities and orders tried finish; 0 is never */
    uint64_t peak_reserved; /* on an unlimited device */
    vs_effort effort;       /* at min_capacity */
    bool exhaustive;        /* no capacity left untried could change either of the two */

    vs_fit_answer answer;
    uint64_t outside;       /* context, libraries and other processes as recorded; 0 if unknown */
    uint64_t usual_context; /* what a bare CUDA context takes, from the device profile */
    vs_fidelity fidelity;
    char **notes;
    size_t note_count;
} vs_fit;

typedef struct vs_fit_options {
    /* Always on the simulated device. A capacity is the question to answer. A limit stays in force.
     * The room and the starting layout of the recording play no part, even for `recorded`. */
    vs_replay_options replay;
    bool exhaustive; /* however many replays that takes */
} vs_fit_options;

/* Searches the capacities for one policy on one GPU of a trace. */
VS_API vs_status vs_find_fit(const vs_trace *trace, const vs_fit_options *options, vs_fit **fit,
                             vs_error *error);
VS_API void vs_fit_free(vs_fit *fit);

#endif
