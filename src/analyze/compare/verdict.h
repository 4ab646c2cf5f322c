/* Judging runs by their figures alone: verdicts, broken rules and the summary of a comparison. */
#ifndef VS_ANALYZE_COMPARE_VERDICT_H
#define VS_ANALYZE_COMPARE_VERDICT_H

#include <vramsim/compare.h>

#include "base/arith.h"
#include "model/claims.h"

/* Holds the product of two figures. */
__extension__ typedef unsigned __int128 vs_wide;

/* gate.c */
vs_quantity vs_peak_reserved(void);

static inline bool vs_is_min_capacity(const vs_quantity *quantity)
{
    return quantity->name && !quantity->field && quantity->unit == VS_UNIT_BYTES;
}

/* What a run comes to under one address order. Only its peak and its failure are known to differ.
 */
typedef struct vs_run_outcome {
    vs_metrics metrics;
    bool oom;
    const vs_run *run; /* for what may be claimed of it */
} vs_run_outcome;

vs_run_outcome vs_outcome_under(const vs_run *run, vs_order order);

/* Whether the recording lets this figure of the run stand for the program. */
bool vs_run_shows(const vs_run *run, const vs_quantity *quantity);

/* Two exact runs are facts, whatever other addresses would have done. */
static inline bool vs_orders_matter(const vs_run *first, const vs_run *second)
{
    return first->fidelity != VS_FIDELITY_EXACT || second->fidelity != VS_FIDELITY_EXACT;
}

/* Sets the verdicts, the broken rules and `cause_of`. */
void vs_decide_pair(const vs_comparison *comparison, vs_pair *pair);

/* `is_covered` is as in vs_partner. */
void vs_decide_unpaired(const vs_comparison *comparison, vs_unpaired *lone, bool is_covered);

/* Fills in `worst_first` and all that follows the rules. False if the host is out of memory. */
bool vs_sum_up(vs_comparison *comparison);

#endif
