/* What is worked out for every trace of driver calls, whichever reader it came through. */
#ifndef VS_IMPORT_DRIVER_CALLS_H
#define VS_IMPORT_DRIVER_CALLS_H

#include "trace/trace.h"

/* For a finished trace of plain cudaMalloc calls: fills in the reserved bytes if it does not give
 * them, and adds a note if the calls look like those of a caching allocator. Doing it again changes
 * nothing. */
vs_status vs_review_driver_calls(vs_trace *trace, vs_error *error);

#endif
