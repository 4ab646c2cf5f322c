/* Keeps the latest results of a task, so that an item whose trace equals an earlier one gets a copy
 * and is not run. A fixed number are kept, so memory does not grow with the inputs. */
#ifndef VS_BATCH_REUSE_H
#define VS_BATCH_REUSE_H

#include "batch/batch.h"

typedef struct vs_reuse vs_reuse;

/* NULL if the host is out of memory. */
vs_reuse *vs_reuse_new(const vs_batch_task *task);
void vs_reuse_free(vs_reuse *reuse);

/* Like the task's `run`. If another thread is at work on an equal item, it waits for that one. */
vs_status vs_run_or_reuse(vs_reuse *reuse, const vs_fingerprint *fingerprint,
                          const vs_batch_item *item, void **result, vs_error *error);

#endif
