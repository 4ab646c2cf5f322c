/* One policy on a real GPU and on the simulator, and where the two differ. */
#ifndef VS_REPLAY_GPU_SIDE_BY_SIDE_H
#define VS_REPLAY_GPU_SIDE_BY_SIDE_H

#include "replay/plan.h"

/* How far the policy's pages may be from the driver's figure: one page, for the driver's tables. */
#define VS_DRIVER_TOLERANCE (2 * VS_MIB)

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
    vs_span placed[2];    /* where it went: on the GPU, then simulated; size 0 if nowhere */
    unsigned differences; /* vs_difference bits */
} vs_side_by_side;

/* The plan's device is a GPU. Blocks that overlap under `touch` are a VS_POLICY_FAULT. */
vs_status vs_compare_with_gpu(const vs_plan *plan, vs_side_by_side *sides, vs_error *error);

/* The simulated pass on a card like the one that gave `real`. */
vs_pass vs_pass_like_gpu(const vs_pass *pass, const vs_pass_result *real);

#endif
