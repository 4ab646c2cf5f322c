/* What the steps of a program add to what its recording covers. */
#ifndef VS_PROGRAM_COVERAGE_H
#define VS_PROGRAM_COVERAGE_H

#include "trace/trace.h"

/* As vs_gpu_coverage, with VS_COVERAGE_REST_IS_KNOWN if the recording ends in a failure, and a
 * completed step shows that what would have followed needs no more than the part recorded. */
vs_status vs_find_coverage(const vs_trace *trace, const vs_gpu *gpu, unsigned *coverage,
                           vs_error *error);

#endif
