/* The start of a trace, for an edit to go on from. */
#ifndef VS_TRACE_COPY_H
#define VS_TRACE_COPY_H

#include "trace/trace.h"

/* An unfinished what-if with one GPU: `gpu` of `trace`, up to the event `end`. Strings, stacks,
 * streams, pools and allocations keep their numbers. Free `*copy` whatever the status. */
vs_status vs_trace_copy_until(const vs_trace *trace, const vs_gpu *gpu, uint32_t end,
                              vs_trace **copy, vs_error *error);

/* Its two steps: a trace with no GPU, and one more GPU. */
vs_status vs_trace_copy_text(const vs_trace *trace, vs_trace **copy, vs_error *error);
vs_status vs_trace_copy_gpu(vs_trace *copy, const vs_gpu *gpu, uint32_t end, vs_error *error);

#endif
