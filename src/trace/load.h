/* The steps that every way of reading a trace shares. */
#ifndef VS_TRACE_LOAD_H
#define VS_TRACE_LOAD_H

#include "base/reader.h"
#include "trace/trace.h"

/* Fills in a new, empty trace. May stack filters on `*reader`. */
typedef vs_status vs_trace_parser(vs_reader **reader, vs_trace *trace);

/* Makes a trace, parses into it and finishes it. Closes the reader, and puts `name` in front of any
 * message. */
vs_status vs_trace_load(vs_reader *reader, vs_trace_parser *parse, const char *name,
                        vs_trace **trace);

#endif
