/* The search for why the two runs of a pair differ. */
#ifndef VS_ANALYZE_COMPARE_PAIR_ANALYSIS_H
#define VS_ANALYZE_COMPARE_PAIR_ANALYSIS_H

#include <vramsim/compare.h>

#include "batch/archive.h"
#include "replay/plan.h"

typedef struct vs_pair_analysis {
    const vs_comparison *comparison; /* for its rules and its archive */
    vs_pair *pair;
    const char *plugin_path;
    const vs_trace *traces[VS_SIDE_COUNT]; /* NULL until borrowed */
    vs_trace *owned[VS_SIDE_COUNT];
    const vs_gpu *gpus[VS_SIDE_COUNT]; /* likewise */
    size_t gpu_indexes[VS_SIDE_COUNT];
    vs_error *error;
} vs_pair_analysis;

/* Borrows the trace of one side, unless it is at hand. Close the analysis to give it back. */
vs_status vs_pair_borrow(vs_pair_analysis *analysis, vs_pair_side side);
void vs_pair_close(vs_pair_analysis *analysis);

/* Plans to replay the trace of one side, which must be at hand, under the allocator and the limits
 * of either, and with no recorded cache. Close the plan afterwards, whatever the status. */
vs_status vs_pair_plan(const vs_pair_analysis *analysis, vs_pair_side requests,
                       vs_pair_side allocator, vs_plan *plan);

/* If a rule names min_capacity, finds that of one side's trace under the policy of either. */
vs_status vs_pair_find_min_capacity(vs_pair_analysis *analysis, vs_pair_side requests,
                                    vs_pair_side allocator, uint64_t *capacity);

/* Adds a note to the pair, unless it is there already. */
VS_PRINTF(2, 3) vs_status vs_pair_note(const vs_pair_analysis *analysis, const char *format, ...);

/* A trace or an allocator that cannot be had costs the pair an explanation, not its verdict: such a
 * failure to find `what` becomes a note. */
vs_status vs_pair_tolerate(const vs_pair_analysis *analysis, vs_status status, const char *what);

/* same_conditions.c: gives the pair its verdict. It may replace a run; see vs_find_comparison. */
vs_status vs_decide_under_same_conditions(vs_pair_analysis *analysis);

/* cause.c: fills in everything in the pair from `cause` on. */
vs_status vs_find_cause(vs_pair_analysis *analysis);

/* site_changes.c: `sites` and `moved_bytes`. It needs both traces. */
vs_status vs_find_site_changes(const vs_pair_analysis *analysis);

/* divergence.c: `first_difference` and `extra_segment`. It needs the new trace. */
vs_status vs_find_divergence(const vs_pair_analysis *analysis);

#endif
