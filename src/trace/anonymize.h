/* Takes out of a trace what is not to be passed on. */
#ifndef VS_TRACE_ANONYMIZE_H
#define VS_TRACE_ANONYMIZE_H

#include "trace/trace.h"

/* The level of the frame that best says where in the program a stack is from, or VS_NONE. */
typedef uint32_t vs_site_finder(const vs_stacks *stacks, uint32_t stack);

/* Replaces files, functions and marks by numbered names, drops the notes, and makes times start at
 * 0. Stacks start at their site, which could no longer be told by name. Equal names stay equal, and
 * nothing that a replay uses changes. No one else may be using the trace; after a failure it can
 * only be freed. */
vs_status vs_trace_anonymize(vs_trace *trace, vs_site_finder *find_site, vs_error *error);

/* Drops the other GPUs. Likewise only for a trace that no one else is using. */
void vs_trace_keep_gpu(vs_trace *trace, int number);

#endif
