/* Judging runs by their figures alone: verdicts, broken rules and the summary of a comparison. */
#ifndef VS_ANALYZE_COMPARE_JUDGE_H
#define VS_ANALYZE_COMPARE_JUDGE_H

#include <vramsim/compare.h>

#include "base/arith.h"

/* Holds the product of two figures. */
__extension__ typedef unsigned __int128 vs_wide;

/* gate.c */
vs_quantity vs_peak_reserved(void);

/* What a run comes to under one address order. Only its peak and its failure are known to differ.
 */
typedef struct vs_run_outcome {
    vs_metrics metrics;
    bool oom;
} vs_run_outcome;

vs_run_outcome vs_outcome_under(const vs_run *run, vs_order order);

/* Two exact runs are facts, whatever other addresses would have done. */
static inline bool vs_orders_matter(const vs_run *first, const vs_run *second)
{
    return first->fidelity != VS_FIDELITY_EXACT || second->fidelity != VS_FIDELITY_EXACT;
}

/* Sets the verdicts, the broken rules and `cause_of`. */
void vs_judge_pair(const vs_comparison *comparison, vs_pair *pair);
void vs_judge_unpaired(const vs_comparison *comparison, vs_unpaired *lone);

/* Fills in `worst_first` and all that follows the rules. False if the host is out of memory. */
bool vs_sum_up(vs_comparison *comparison);

#endif
