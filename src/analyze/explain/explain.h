/* The explanation of one GPU. */
#ifndef VS_ANALYZE_EXPLAIN_EXPLAIN_H
#define VS_ANALYZE_EXPLAIN_EXPLAIN_H

#include <vramsim/explain.h>

#include "batch/batch.h"

struct vs_peers;

/* Of the item it takes the trace, the options and the workers. */
vs_status vs_explain_gpu(const vs_batch_item *item, const vs_explain_options *options,
                         vs_explanation **explanation, vs_error *error);
void vs_explanation_free(vs_explanation *explanation);

/* vs_explain for one rank of a job, with advice that is judged on its peers too. */
vs_status vs_explain_with_peers(const vs_batch *batch, const vs_explain_options *options,
                                const struct vs_peers *peers, vs_explanations **explanations,
                                vs_error *error);

#endif
