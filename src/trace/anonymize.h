/* Takes what identifies a program and its user out of a trace. */
#ifndef VS_TRACE_ANONYMIZE_H
#define VS_TRACE_ANONYMIZE_H

#include "trace/trace.h"

/* Replaces files, functions and marks by numbered names, drops the notes, and makes times start at
 * 0. Equal names stay equal, and nothing that a replay uses changes. No one else may be using the
 * trace; after a failure it can only be freed. */
vs_status vs_trace_anonymize(vs_trace *trace, vs_error *error);

#endif
