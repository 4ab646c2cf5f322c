/* Writing a trace in another form. */
#ifndef VRAMSIM_CONVERT_H
#define VRAMSIM_CONVERT_H

#include <vramsim/batch.h>

typedef enum vs_trace_form {
    VS_FORM_TEXT,
    VS_FORM_BINARY,
    VS_FORM_SNAPSHOT,  /* the pickle that a simulated run would have left, for PyTorch's viewer */
    VS_FORM_SPEEDSCOPE /* the call tree of live tensors, for that viewer; it cannot be read back */
} vs_trace_form;

/* "text", "binary", "snapshot" or "speedscope"; NULL for anything else. */
VS_API const char *vs_trace_form_name(vs_trace_form form);

typedef struct vs_written_trace {
    vs_trace_form form;
    char *bytes; /* the caller releases them with free() */
    size_t size;
    bool oom; /* the simulated run of a snapshot ran out of memory, and it ends there */
} vs_written_trace;

/* A snapshot is that of `recorded`. */
VS_API vs_status vs_trace_write(const vs_trace *trace, vs_trace_form form,
                                vs_written_trace *written, vs_error *error);

typedef struct vs_convert_options {
    vs_trace_form form;
    bool anonymizes; /* drops paths, names and notes; nothing that a replay uses changes */
} vs_convert_options;

/* Writes the selected GPUs of the batch's one input, with its edits. A snapshot takes the batch's
 * one policy and its conditions. */
VS_API vs_status vs_convert(const vs_batch *batch, const vs_convert_options *options,
                            vs_written_trace *written, vs_error *error);

/* Says that the trace at `input` was written to `output`. */
VS_API vs_status vs_conversion_document(const vs_written_trace *written, const char *input,
                                        const char *output, vs_document **document,
                                        vs_error *error);

#endif
