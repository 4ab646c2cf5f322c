#include "batch/reuse.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/text.h"

enum {
    MOST_KEPT = 128 /* enough for 16 pipeline stages under 8 policies */
};

typedef struct vs_reuse_entry {
    vs_reuse_key key;
    bool is_running;
    void *result; /* NULL until it has run, and if that gave nothing to share */
    uint64_t last_use;
} entry;

struct vs_reuse {
    void (*discard)(void *result);
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t has_run;
    uint64_t clock;
    entry entries[MOST_KEPT];
};

vs_reuse *vs_reuse_new(void (*discard)(void *result))
{
    vs_reuse *reuse = malloc(sizeof *reuse);
    if (reuse)
        *reuse = (vs_reuse){discard, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    return reuse;
}

void vs_reuse_free(vs_reuse *reuse)
{
    for (size_t i = 0; reuse && i < MOST_KEPT; i++) {
        if (reuse->entries[i].result)
            reuse->discard(reuse->entries[i].result);
    }
    free(reuse);
}

static entry *find(vs_reuse *reuse, const vs_reuse_key *key)
{
    for (entry *kept = reuse->entries; kept < reuse->entries + MOST_KEPT; kept++) {
        if (kept->key.policy == key->policy &&
            vs_equal(kept->key.fingerprint.text, key->fingerprint.text))
            return kept;
    }
    return NULL;
}

/* Takes the place of the entry that has gone unused for longest; NULL if all are running. */
static entry *claim(vs_reuse *reuse, const vs_reuse_key *key)
{
    entry *oldest = NULL;
    for (entry *kept = reuse->entries; kept < reuse->entries + MOST_KEPT; kept++) {
        if (!kept->is_running && (!oldest || kept->last_use < oldest->last_use))
            oldest = kept;
    }
    if (oldest && oldest->result)
        reuse->discard(oldest->result);
    if (oldest)
        *oldest = (entry){*key, true, NULL, ++reuse->clock};
    return oldest;
}

void *vs_reuse_look_up(vs_reuse *reuse, const vs_reuse_key *key,
                       void *(*copy)(void *context, const void *result), void *context,
                       vs_reuse_entry **claimed)
{
    pthread_mutex_lock(&reuse->lock);
    entry *found;
    while ((found = find(reuse, key)) && found->is_running)
        pthread_cond_wait(&reuse->has_run, &reuse->lock);
    *claimed = found ? NULL : claim(reuse, key);
    void *result = NULL;
    if (found && found->result) {
        found->last_use = ++reuse->clock;
        result = copy(context, found->result);
    }
    pthread_mutex_unlock(&reuse->lock);
    return result;
}

void vs_reuse_keep(vs_reuse *reuse, vs_reuse_entry *claimed, void *result)
{
    pthread_mutex_lock(&reuse->lock);
    claimed->result = result;
    claimed->is_running = false;
    pthread_cond_broadcast(&reuse->has_run);
    pthread_mutex_unlock(&reuse->lock);
}
