/* The call tree of live tensors, in the JSON of the profile viewer speedscope. */
#ifndef VS_EXPORT_SPEEDSCOPE_H
#define VS_EXPORT_SPEEDSCOPE_H

#include "base/buffer.h"
#include "trace/trace.h"

/* Each GPU gets two profiles: when its tensors need the most, and at its end. The innermost frame
 * of every stack is a role. VS_BAD_INPUT if no tensor is ever live. */
vs_status vs_export_speedscope(const vs_trace *trace, vs_buffer *out, vs_error *error);

#endif
