/* Runs in groups, with what a second replay shows of them: filled in by analyze/details, and drawn
 * by report/page. */
#ifndef VS_MODEL_DETAILS_H
#define VS_MODEL_DETAILS_H

#include <vramsim.h>

#include "base/arith.h"
#include "base/array.h"
#include "base/text.h"
#include "model/live_memory.h"
#include "model/measured.h"
#include "model/ranks.h"

/* The most runs on one plot: no more colours can be told apart. */
#define VS_MOST_DETAILED_RUNS 8

/* It owns all but the run. */
typedef struct vs_run_detail {
    const vs_run *run;
    VS_ARRAY(vs_sample) samples;
    vs_explanation *explanation; /* of the run, or of its simulation if it ran on a GPU; or NULL */
    char *obstacle;              /* why there is no explanation, if it is to be said */

    /* For a page, in the first detail of each trace that has stacks; otherwise NULL. */
    vs_live_memory *live;         /* over time, with the run's failure */
    vs_live_memory *live_at_peak; /* in a pair: only the moment that `compare` counts sites at */
} vs_run_detail;

/* A history that the runs of a group form by themselves. It only borrows the runs. */
typedef struct vs_series {
    VS_ARRAY(vs_history_step) steps;
    vs_history *history; /* of peak reserved; NULL if the runs form no series */
} vs_series;

/* The runs of one workload on one GPU, or the two of a pair. */
typedef struct vs_run_group {
    VS_ARRAY(const vs_run *) runs; /* at least one; changes are counted from the first */
    vs_run_detail details[VS_MOST_DETAILED_RUNS];
    size_t detail_count; /* with none, the group is only a row of the overview */
    vs_job_outline job;  /* if the first run is the worst of a job; otherwise zero */
    const vs_pair *pair;
    const vs_history *history; /* its series of this workload and GPU are drawn */
    vs_series own_series;
} vs_run_group;

struct vs_details {
    VS_ARRAY(vs_run_group) groups;
    vs_plot plot;
    const vs_comparison *comparison; /* as in vs_detail_options */
    const vs_history *history;
};

/* A run that was never stored has no hash. */
static inline bool vs_same_trace(const vs_run *a, const vs_run *b)
{
    return vs_equal(a->spec.trace_hash, b->spec.trace_hash) &&
           (*a->spec.trace_hash || vs_equal(a->trace, b->trace));
}

/* The group's run that simulates this one from a GPU, or NULL. */
static inline const vs_run *vs_simulation_of(const vs_run_group *group, const vs_run *run)
{
    VS_EACH (other, &group->runs) {
        if (!vs_is_measured(*other) && vs_equal((*other)->policy, run->policy) &&
            vs_same_trace(*other, run) && (*other)->spec.capacity == run->spec.capacity &&
            (*other)->spec.limit == run->spec.limit)
            return *other;
    }
    return NULL;
}

/* What the allocator adds to the peak. */
static inline uint64_t vs_overhead_of(const vs_run *run)
{
    return vs_subtract_saturating(run->metrics.peak_reserved, run->metrics.peak_requested);
}

#endif
