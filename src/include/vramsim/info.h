/* What a file holds. vs_trace_describe and vs_trace_describe_gpu give the same as structures. */
#ifndef VRAMSIM_INFO_H
#define VRAMSIM_INFO_H

#include <vramsim/document.h>
#include <vramsim/trace.h>

/* `name` stands for the file. A `gpu` of -1 is every GPU; one that was not used is VS_BAD_INPUT. */
VS_API vs_status vs_trace_document(const vs_trace *trace, const char *name, int gpu,
                                   vs_document **document, vs_error *error);

#endif
