/* The runs behind a comparison of two inputs, each of which is a label or a trace. */
#ifndef VS_ANALYZE_COMPARE_SIDES_H
#define VS_ANALYZE_COMPARE_SIDES_H

#include <vramsim/compare.h>

typedef struct vs_sides {
    vs_run_list runs[VS_SIDE_COUNT];
    bool one_workload; /* the runs pair whatever their workloads are called */
} vs_sides;

/* Loads or replays the runs of the batch's two inputs, and leaves their traces in the comparison's
 * archive. Clear the lists afterwards, whatever the status. */
vs_status vs_sides_gather(const vs_batch *batch, vs_comparison *comparison, vs_sides *sides,
                          vs_error *error);

/* Likewise, replays every input under each of the two policies that the comparison names. */
vs_status vs_sides_replay_policies(const vs_batch *batch, vs_comparison *comparison,
                                   vs_sides *sides, vs_error *error);

#endif
