/* What is worked out for every trace of driver calls, whichever reader it came through. */
#ifndef VS_TRACE_DRIVER_CALLS_H
#define VS_TRACE_DRIVER_CALLS_H

#include "trace/trace.h"

/* For a finished trace of plain cudaMalloc calls: fills in the reserved bytes if it does not give
 * them, and adds a note if the calls look like those of a caching allocator. Doing it again changes
 * nothing. */
vs_status vs_review_driver_calls(vs_trace *trace, vs_error *error);

/* Whether the requests look like the segments of a caching allocator, not like tensors. */
bool vs_calls_come_from_cache(const vs_trace *trace, const vs_gpu *gpu);

#endif
