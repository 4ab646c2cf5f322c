/* A history: one quantity over an ordered series of labels, releases or policies. */
#ifndef VRAMSIM_HISTORY_H
#define VRAMSIM_HISTORY_H

#include <vramsim/batch.h>
#include <vramsim/gate.h>

typedef struct vs_history_step {
    const char *name;   /* a label, or a policy such as "torch@2.1" */
    const char *change; /* what a release changed in the allocator; NULL or "" if nothing */
    vs_run_list runs;
} vs_history_step;

typedef struct vs_history_point {
    const vs_run *run; /* NULL if the series has none at this step; the rest is then zero */
    uint64_t value;
    bool
        is_unknown; /* the recording does not show enough for the value, or the failure, to count */
    const struct vs_history_point *previous; /* the last one before it with a run, or NULL */
    bool changed;          /* from that one: in its value, or in whether it ran out of memory */
    bool depends_on_order; /* peak reserved moves another way under another address order */
} vs_history_point;

/* One workload on one GPU, followed from step to step as a comparison would pair it. */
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
    vs_archive *archive;
} vs_history;

typedef struct vs_history_options {
    const char *metric; /* NULL is "peak_reserved" */
    const char *from;   /* the first and the last step, by name or release; may be NULL */
    const char *to;
    bool keeps_traces; /* for vs_find_details */
} vs_history_options;

/* The steps are the batch's labels, or with no inputs every label, oldest first. For traces they
 * are its policies, or the releases of its only one, or PyTorch's. Nothing is stored. */
VS_API vs_status vs_find_history(const vs_batch *batch, const vs_history_options *options,
                                 vs_history **history, vs_error *error);
VS_API vs_status vs_history_document(const vs_history *history, vs_document **document,
                                     vs_error *error);
VS_API void vs_history_free(vs_history *history);

#endif
