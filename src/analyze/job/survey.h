/* A look at every rank of a job, one trace at a time. */
#ifndef VS_ANALYZE_JOB_SURVEY_H
#define VS_ANALYZE_JOB_SURVEY_H

#include <vramsim/job.h>

/* Makes a job with its ranks. With `fit`, it also searches each rank's capacities under the batch's
 * policies, and sets the job's `fits`. */
vs_status vs_survey_job(const vs_batch *batch, const vs_fit_options *fit, vs_job **job,
                        vs_error *error);

#endif
