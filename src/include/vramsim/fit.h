/* The smallest capacity that a trace fits in. */
#ifndef VRAMSIM_FIT_H
#define VRAMSIM_FIT_H

#include <vramsim/batch.h>
#include <vramsim/document.h>

/* Capacities are searched in multiples of this, the driver's page. */
#define VS_FIT_STEP (2 * VS_MIB)

/* Whether the program finishes. */
typedef enum vs_fit_verdict {
    VS_FITS_UNKNOWN, /* the recording cannot tell */
    VS_FITS_NO,
    VS_FITS_YES
} vs_fit_verdict;

/* What a replay of the whole trace cost at one capacity. */
typedef struct vs_effort {
    uint64_t retries;
    uint64_t syncs;
    uint64_t driver_us;
} vs_effort;

/* What one policy needs. A size is 0 where the recording cannot tell, or it never finishes. */
typedef struct vs_need {
    char *policy;            /* canonical; for `recorded`, what that stands for */
    vs_fit_verdict finishes; /* on an unlimited device */
    uint64_t min_capacity;   /* the recording replays here, and not one step lower */
    uint64_t safe_capacity;  /* from here up all capacities and orders tried finish */
    uint64_t card;           /* the safe capacity with a CUDA context: the card to choose */
    uint64_t peak_reserved;  /* on an unlimited device */
    vs_fidelity fidelity;
    char **notes;
    size_t note_count;
} vs_need;

/* The answer for the capacity that the caller asked about. */
typedef struct vs_fit_answer {
    uint64_t capacity;   /* 0 if there was no question; then nothing else is set */
    vs_fit_verdict fits; /* under the modelled address order, as vs_replay would find */
    vs_fit_verdict fits_every_order;
    vs_effort effort; /* if it fits */
} vs_fit_answer;

typedef struct vs_fit {
    int gpu;
    bool was_recorded; /* asked for as `recorded` */
    bool is_best;      /* among those of its GPU, by the ranking of vs_tune */
    bool works_there;  /* false if the platform of the recording lacks this setting */
    uint64_t limit;    /* in force at every capacity; 0 is none */
    uint64_t floor;    /* the most that live tensors need at once */
    vs_need need;
    vs_effort effort; /* at min_capacity */
    bool exhaustive;  /* no capacity left untried could change the need */
    vs_fit_answer answer;
    const char *doubt; /* a static sentence on what the recording leaves open, or NULL */
} vs_fit;

typedef struct vs_fits {
    char *trace;
    vs_fit **items; /* by GPU, then by policy */
    size_t count;
    size_t capacity;
} vs_fits;

typedef struct vs_fit_options {
    bool exhaustive; /* however many replays that takes */
} vs_fit_options;

/* Searches the capacities of one input, on the simulated device. With no policy in the batch, it
 * takes the recorded allocator and the usual alternatives. A capacity, or else the size of the
 * card, is the question to answer; a limit stays in force. Those of the recording play no part. */
VS_API vs_status vs_find_fits(const vs_batch *batch, const vs_fit_options *options, vs_fits **fits,
                              vs_error *error);
VS_API void vs_fits_free(vs_fits *fits);

VS_API vs_status vs_fits_document(const vs_fits *fits, vs_document **document, vs_error *error);

#endif
