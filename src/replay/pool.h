/* The worker pool. */
#ifndef VS_REPLAY_POOL_H
#define VS_REPLAY_POOL_H

#include <vramsim/error.h>
#include <vramsim/workers.h>

typedef vs_status vs_task(void *context, size_t index, vs_error *error);

/* Calls `task` once for each index below `count`, and returns when all calls have. If some fail,
 * the failure with the lowest index is the result, so it does not depend on timing. A thread that
 * cannot be started leaves its share to the others; the calling thread works too. */
vs_status vs_for_each(const vs_workers *workers, size_t count, vs_task *task, void *context,
                      vs_error *error);

/* What each of `count` tasks may use for work of its own, while they run side by side. */
vs_workers vs_workers_share(const vs_workers *workers, size_t count);

#endif
