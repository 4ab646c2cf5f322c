/* The text form of a trace, for people and recorders to write. See docs/trace-formats.md. */
#ifndef VS_TRACE_TEXT_H
#define VS_TRACE_TEXT_H

#include "base/buffer.h"
#include "base/reader.h"
#include "trace/trace.h"

#define VS_TEXT_HEADER "vramsim-trace"
#define VS_TEXT_VERSION 2 /* which only adds to 1 */

/* Whether the first statement in `head` is one of this format. */
bool vs_text_recognizes(const uint8_t *head, size_t size);

/* Reads into a new, empty trace, which the caller then finishes. */
vs_status vs_text_read(vs_reader **reader, vs_trace *trace);

/* Appends a finished trace to `out`, with nothing left out. */
vs_status vs_text_write(const vs_trace *trace, vs_buffer *out, vs_error *error);

#endif
