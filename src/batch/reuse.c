#include "batch/reuse.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/text.h"

enum {
    MOST_KEPT = 128 /* enough for 16 pipeline stages under 8 policies */
};

typedef struct entry {
    vs_fingerprint fingerprint;
    size_t policy;
    bool is_running;
    void *result; /* NULL until it has run, and if that gave nothing to share */
    uint64_t last_use;
} entry;

struct vs_reuse {
    const vs_batch_task *task;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t has_run;
    uint64_t clock;
    entry entries[MOST_KEPT];
};

vs_reuse *vs_reuse_new(const vs_batch_task *task)
{
    vs_reuse *reuse = malloc(sizeof *reuse);
    if (reuse)
        *reuse = (vs_reuse){task, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    return reuse;
}

void vs_reuse_free(vs_reuse *reuse)
{
    for (size_t i = 0; reuse && i < MOST_KEPT; i++) {
        if (reuse->entries[i].result)
            reuse->task->discard(reuse->entries[i].result);
    }
    free(reuse);
}

static entry *find(vs_reuse *reuse, const vs_fingerprint *fingerprint, size_t policy)
{
    for (entry *kept = reuse->entries; kept < reuse->entries + MOST_KEPT; kept++) {
        if (kept->policy == policy && vs_equal(kept->fingerprint.text, fingerprint->text))
            return kept;
    }
    return NULL;
}

/* Takes the place of the entry that has gone unused for longest; NULL if all are running. */
static entry *claim(vs_reuse *reuse, const vs_fingerprint *fingerprint, size_t policy)
{
    entry *oldest = NULL;
    for (entry *kept = reuse->entries; kept < reuse->entries + MOST_KEPT; kept++) {
        if (!kept->is_running && (!oldest || kept->last_use < oldest->last_use))
            oldest = kept;
    }
    if (oldest && oldest->result)
        reuse->task->discard(oldest->result);
    if (oldest)
        *oldest = (entry){*fingerprint, policy, true, NULL, ++reuse->clock};
    return oldest;
}

/* Gives a copy of an earlier result; or NULL, and then perhaps an entry to fill in. */
static void *look_up(vs_reuse *reuse, const vs_fingerprint *fingerprint, const vs_batch_item *item,
                     entry **claimed)
{
    pthread_mutex_lock(&reuse->lock);
    entry *found;
    while ((found = find(reuse, fingerprint, item->policy)) && found->is_running)
        pthread_cond_wait(&reuse->has_run, &reuse->lock);
    *claimed = found ? NULL : claim(reuse, fingerprint, item->policy);
    void *copy = NULL;
    if (found && found->result) {
        found->last_use = ++reuse->clock;
        copy = reuse->task->copy(reuse->task->context, found->result, item);
    }
    pthread_mutex_unlock(&reuse->lock);
    return copy;
}

vs_status vs_run_or_reuse(vs_reuse *reuse, const vs_fingerprint *fingerprint,
                          const vs_batch_item *item, void **result, vs_error *error)
{
    const vs_batch_task *task = reuse->task;
    entry *claimed;
    *result = look_up(reuse, fingerprint, item, &claimed);
    if (*result)
        return VS_OK;
    vs_status status = task->run(task->context, item, result, error);
    if (!claimed)
        return status;
    void *copy = status == VS_OK && *result ? task->copy(task->context, *result, item) : NULL;
    pthread_mutex_lock(&reuse->lock);
    claimed->result = copy;
    claimed->is_running = false;
    pthread_cond_broadcast(&reuse->has_run);
    pthread_mutex_unlock(&reuse->lock);
    return status;
}
