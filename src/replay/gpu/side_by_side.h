/* One policy on a real GPU and on the simulator, and where the two differ. */
#ifndef VS_REPLAY_GPU_SIDE_BY_SIDE_H
#define VS_REPLAY_GPU_SIDE_BY_SIDE_H

#include <vramsim/validate.h>

#include "replay/plan.h"

/* How far the policy's pages may be from the driver's figure: one page, for the driver's tables. */
#define VS_DRIVER_TOLERANCE (2 * VS_MIB)

/* The plan's device is a GPU. Blocks that overlap under `touch` are a VS_POLICY_FAULT. */
vs_status vs_compare_with_gpu(const vs_plan *plan, vs_side_by_side *sides, vs_error *error);

/* The simulated pass on a card like the one that gave `real`. */
vs_pass vs_pass_like_gpu(const vs_pass *pass, const vs_pass_result *real);

#endif
