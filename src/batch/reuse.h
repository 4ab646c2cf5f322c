/* Keeps the latest results of a batch, so that an item whose trace equals an earlier one's gets a
 * copy and is not run. A fixed number are kept, so memory does not grow with the inputs. Any thread
 * may look up and keep. */
#ifndef VS_BATCH_REUSE_H
#define VS_BATCH_REUSE_H

#include "batch/fingerprint.h"

typedef struct vs_reuse vs_reuse;
typedef struct vs_reuse_entry vs_reuse_entry;

typedef struct vs_reuse_key {
    vs_fingerprint fingerprint;
    size_t policy;
} vs_reuse_key;

/* `discard` frees a result. NULL if the host is out of memory. */
vs_reuse *vs_reuse_new(void (*discard)(void *result));
void vs_reuse_free(vs_reuse *reuse);

/* Gives what `copy` makes of the result with this key, and waits for it if another thread is at
 * work on it. Otherwise it gives NULL. If `*claimed` is set then, others wait for this thread to
 * call vs_reuse_keep. */
void *vs_reuse_look_up(vs_reuse *reuse, const vs_reuse_key *key,
                       void *(*copy)(void *context, const void *result), void *context,
                       vs_reuse_entry **claimed);

/* Takes over `result`, which is NULL if there is none to share. */
void vs_reuse_keep(vs_reuse *reuse, vs_reuse_entry *claimed, void *result);

#endif
