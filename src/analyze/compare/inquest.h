/* An inquest: the search for why the two runs of a pair differ. */
#ifndef VS_ANALYZE_COMPARE_INQUEST_H
#define VS_ANALYZE_COMPARE_INQUEST_H

#include <vramsim/compare.h>

#include "replay/plan.h"

typedef struct vs_inquest {
    vs_pair *pair;
    const vs_compare_options *options;
    const vs_trace *traces[VS_SIDE_COUNT]; /* NULL where it is not at hand */
    size_t gpu_indexes[VS_SIDE_COUNT];
    vs_error *error;
} vs_inquest;

static inline const vs_gpu *vs_inquest_gpu(const vs_inquest *inquest, vs_pair_side side)
{
    return inquest->traces[side]->gpus.items[inquest->gpu_indexes[side]];
}

/* inquest.c */

/* Borrows the trace of one side, unless it is at hand. Close the inquest to give it back. */
vs_status vs_inquest_borrow(vs_inquest *inquest, vs_pair_side side);
void vs_inquest_close(vs_inquest *inquest);

/* Plans to replay the trace of one side, which must be at hand, under the allocator of either. */
vs_status vs_inquest_plan(const vs_inquest *inquest, vs_pair_side requests, vs_pair_side allocator,
                          vs_plan *plan);

/* Adds a note to the pair, unless it is there already. */
VS_PRINTF(2, 3) vs_status vs_inquest_note(const vs_inquest *inquest, const char *format, ...);

/* cause.c: fills in everything in the pair from `cause` on. */
vs_status vs_find_cause(vs_inquest *inquest);

/* site_changes.c: `sites` and `moved_bytes`. It needs both traces. */
vs_status vs_find_site_changes(const vs_inquest *inquest);

/* divergence.c: `first_difference` and `extra_segment`. It needs the new trace. */
vs_status vs_find_divergence(const vs_inquest *inquest);

/* A trace or an allocator that cannot be had costs the pair an explanation, not its verdict: such a
 * failure to find `what` becomes a note. */
vs_status vs_inquest_tolerate(const vs_inquest *inquest, vs_status status, const char *what);

/* terms.c: gives the pair its verdict. It may replace a `recorded` run; see vs_compare_runs. */
vs_status vs_judge_on_equal_terms(const vs_comparison *comparison, vs_inquest *inquest);

#endif
