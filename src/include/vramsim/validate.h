/* Holding a simulation to the recording, or to a real GPU. */
#ifndef VRAMSIM_VALIDATE_H
#define VRAMSIM_VALIDATE_H

#include <vramsim/batch.h>
#include <vramsim/site.h>

/* How far the peak of a fitted model may be from the real one. */
#define VS_MODEL_TOLERANCE_PERCENT 15

typedef enum vs_difference {
    VS_DIFFERS_DRIVER = 1,     /* the pages that the policy held, from the driver's figure */
    VS_DIFFERS_PREDICTION = 2, /* the blind peak, or whether it ran out of memory */
    VS_DIFFERS_COUNTS = 4,     /* the blind retries or syncs */
    VS_DIFFERS_PLACEMENTS = 8  /* a placement, given the driver's addresses */
} vs_difference;

typedef struct vs_side {
    vs_metrics metrics;
    bool oom;
} vs_side;

typedef struct vs_placed {
    uint64_t address;
    uint64_t size;
} vs_placed;

/* One policy on a real GPU and on the simulator. */
typedef struct vs_side_by_side {
    char gpu[80];
    char driver[80];
    vs_side real;
    vs_side blind;      /* simulated for a card of this size, with none of the driver's answers */
    uint64_t blind_low; /* its peak reserved over the address orders */
    uint64_t blind_high;
    uint64_t driver_peak_used;
    uint64_t driver_largest_gap;
    uint64_t touched;

    /* The GPU ran the real thing in place of a fitted model, so only peaks are compared. */
    bool is_fitted;
    uint64_t allocations;
    uint64_t matched;     /* placed alike, once the simulator is given the driver's addresses */
    uint64_t mismatch;    /* the first that was not, by its number; see `differences` */
    vs_placed placed[2];  /* where it went: on the GPU, then simulated; size 0 if nowhere */
    unsigned differences; /* vs_difference bits */
} vs_side_by_side;

typedef struct vs_check {
    int gpu;
    char *policy;
    char *allocator;
    bool passed;
    uint64_t capacity;
    uint64_t limit;
    bool limit_inferred; /* from signs of pressure; not given, and not recorded */

    /* Against the recording, where every address, any failure and the reserved bytes must agree. */
    vs_match match;
    vs_site site;    /* of the first mismatch */
    bool lacks_ages; /* of the cached blocks that it starts with, which garbage collection needs */
    uint64_t recorded_peak; /* reserved bytes; 0 if the trace does not show them */
    uint64_t replayed_peak;
    uint64_t recorded_final;
    uint64_t replayed_final;

    /* Against a GPU. */
    char *device; /* otherwise NULL */
    vs_side_by_side sides;
} vs_check;

typedef struct vs_checks {
    char *trace;
    vs_check **items; /* by GPU, and then by policy */
    size_t count;
    bool any_failed;
} vs_checks;

/* Checks the batch's one input, under `recorded` if it has no policies, and against a GPU if that
 * is its device. */
VS_API vs_status vs_validate(const vs_batch *batch, vs_checks **checks, vs_error *error);
VS_API vs_status vs_checks_document(const vs_checks *checks, vs_document **document,
                                    vs_error *error);
VS_API void vs_checks_free(vs_checks *checks);

#endif
