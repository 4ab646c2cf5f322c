#include "replay/pool.h"

#include <pthread.h>

#include "base/arith.h"
#include "base/threads.h"

typedef struct pool {
    const vs_workers *workers;
    vs_task *task;
    void *context;
    size_t count;

    pthread_mutex_t lock; /* guards the rest */
    size_t next;
    size_t done;
    size_t first_failure; /* `count` while there is none */
    vs_status status;
    vs_error *error;
} pool;

static vs_status run_task(const pool *shared, size_t index, vs_error *error)
{
    const bool *cancelled = shared->workers->cancelled;
    if (cancelled && __atomic_load_n(cancelled, __ATOMIC_RELAXED))
        return vs_fail(error, VS_CANCELLED, "cancelled");
    return shared->task(shared->context, index, error);
}

static void *work(void *argument)
{
    pool *shared = argument;
    pthread_mutex_lock(&shared->lock);
    while (shared->next < shared->first_failure) {
        size_t index = shared->next++;
        pthread_mutex_unlock(&shared->lock);
        vs_error error = {0};
        vs_status status = run_task(shared, index, &error);

        pthread_mutex_lock(&shared->lock);
        if (status != VS_OK && index < shared->first_failure) {
            shared->first_failure = index;
            shared->status = status;
            *shared->error = error;
        }
        shared->done++;
        if (shared->workers->progress)
            shared->workers->progress(shared->workers->context, shared->done, shared->count);
    }
    pthread_mutex_unlock(&shared->lock);
    return NULL;
}

vs_status vs_for_each(const vs_workers *workers, size_t count, vs_task *task, void *context,
                      vs_error *error)
{
    pool shared = {.workers = workers,
                   .task = task,
                   .context = context,
                   .count = count,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .first_failure = count,
                   .error = error};
    pthread_t others[VS_MOST_THREADS];
    size_t wanted = vs_min(vs_thread_count(workers), count);
    size_t started = 0;
    while (started + 1 < wanted && pthread_create(&others[started], NULL, work, &shared) == 0)
        started++;
    work(&shared);
    while (started > 0)
        pthread_join(others[--started], NULL);
    pthread_mutex_destroy(&shared.lock);
    return shared.status;
}

vs_workers vs_workers_share(const vs_workers *workers, size_t count)
{
    if (count <= 1)
        return *workers;
    return (vs_workers){(unsigned)vs_max(vs_thread_count(workers) / count, 1),
                        .cancelled = workers->cancelled};
}
