/* The cause of an out-of-memory error, from the figures of its message alone. */
#ifndef VS_ANALYZE_EXPLAIN_MESSAGE_H
#define VS_ANALYZE_EXPLAIN_MESSAGE_H

#include <vramsim/explain.h>

/* Gives each message its cause and setting, and drops those of GPUs that the batch does not select.
 * Options that need a replay are VS_BAD_INPUT. */
vs_status vs_explain_log(const vs_batch *batch, const vs_explain_options *options, vs_log *log,
                         vs_error *error);

/* Reads the file that is the batch's one input: into `*trace` if it is one, and otherwise into
 * `*log`, explained. The caller frees both, even after a failure. */
vs_status vs_open_explained(const vs_batch *batch, const vs_explain_options *options, vs_log **log,
                            vs_trace **trace, vs_error *error);

#endif
