/* A replay stops where its recording does. If that ran out of memory, the steps that it completed
 * can often show whether a policy that got past the failed request would finish the step. */
#ifndef VS_BATCH_REST_OF_STEP_H
#define VS_BATCH_REST_OF_STEP_H

#include <vramsim/replay.h>

/* Where that is so, gives the run of this trace and options VS_NOTE_REST_FITS or VS_NOTE_REST_FAILS
 * in place of its note that the rest is unknown. Its figures stay those of the part recorded. */
vs_status vs_note_rest_of_step(const vs_trace *trace, const vs_replay_options *options, vs_run *run,
                               vs_error *error);

#endif
