/* A history: one quantity over an ordered series of labels, releases or policies. */
#ifndef VRAMSIM_HISTORY_H
#define VRAMSIM_HISTORY_H

#include <vramsim/gate.h>
#include <vramsim/store.h>

typedef struct vs_history_step {
    const char *name;   /* a label, or a policy such as "torch@2.1" */
    const char *change; /* what a release changed in the allocator; NULL or "" if nothing */
    vs_run_list runs;
} vs_history_step;

typedef struct vs_history_point {
    const vs_run *run; /* NULL if the series has none at this step; the rest is then zero */
    uint64_t value;
    const struct vs_history_point *previous; /* the last one before it with a run, or NULL */
    bool changed;          /* from that one: in its value, or in whether it ran out of memory */
    bool depends_on_order; /* peak reserved moves another way under another address order */
} vs_history_point;

/* One workload on one GPU, followed from step to step as vs_compare_runs would pair it. */
typedef struct vs_history_series {
    const vs_run *first;      /* names the series */
    vs_history_point *points; /* one per step */
    size_t change_count;
} vs_history_series;

typedef struct vs_history {
    vs_quantity quantity;
    const vs_history_step *steps;
    size_t step_count;
    vs_history_series *series; /* in order of first appearance */
    size_t series_count;
} vs_history;

/* The history points into `steps` and their runs, which must outlive it. */
VS_API vs_status vs_history_make(const vs_history_step *steps, size_t step_count,
                                 const vs_quantity *quantity, vs_history **history,
                                 vs_error *error);
VS_API void vs_history_free(vs_history *history);

#endif
