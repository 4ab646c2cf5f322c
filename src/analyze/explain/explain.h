/* The explanation of one GPU. */
#ifndef VS_ANALYZE_EXPLAIN_EXPLAIN_H
#define VS_ANALYZE_EXPLAIN_EXPLAIN_H

#include <vramsim/explain.h>

#include "batch/batch.h"

/* Of the item it takes the trace, the options and the workers. */
vs_status vs_explain_gpu(const vs_batch_item *item, const vs_explain_options *options,
                         vs_explanation **explanation, vs_error *error);
void vs_explanation_free(vs_explanation *explanation);

#endif
