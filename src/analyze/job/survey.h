/* A look at every rank of a job, one trace at a time. */
#ifndef VS_ANALYZE_JOB_SURVEY_H
#define VS_ANALYZE_JOB_SURVEY_H

#include <vramsim/job.h>

typedef struct vs_survey_options {
    /* If set, it also searches each rank's capacities under the batch's policies, and sets the
     * job's `fits`. */
    const vs_fit_options *fit;
    bool repeats_equal_ranks; /* for tests: the result is the same */
} vs_survey_options;

/* Makes a job with its ranks. */
vs_status vs_survey_job(const vs_batch *batch, vs_survey_options options, vs_job **job,
                        vs_error *error);

#endif
