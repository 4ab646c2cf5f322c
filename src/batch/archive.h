/* An archive: where the traces behind a set of runs are to be had, be it the database or memory. */
#ifndef VS_BATCH_ARCHIVE_H
#define VS_BATCH_ARCHIVE_H

#include <pthread.h>

#include <vramsim/store.h>

#include "batch/batch.h"

typedef struct vs_kept_trace {
    const vs_trace *trace;
    vs_trace *owned;
    vs_buffer encoded; /* in place of the trace, which takes far more memory */
} vs_kept_trace;

/* For the runs of a store alone, set `store` and initialize the lock. */
struct vs_archive {
    vs_store *store; /* NULL until a label needs it */
    pthread_mutex_t lock;
    vs_kept_trace *inputs; /* by their index in the batch */
    size_t input_count;
};

/* NULL if the host is out of memory. */
vs_archive *vs_archive_new(const vs_batch *batch);
void vs_archive_free(vs_archive *archive);

/* Opens the batch's database as `archive->store`, unless it is open. */
vs_status vs_archive_open_store(vs_archive *archive, const vs_batch *batch, vs_error *error);

/* Settles whether a `path_or_label` is a file or a label. It is an error to be both, or neither;
 * but a label goes before a folder. */
vs_status vs_archive_resolve(vs_archive *archive, const vs_batch *batch, vs_input *input,
                             vs_error *error);

/* Appends the runs of a label that the batch's workload, GPU and policies select. */
vs_status vs_archive_load_label(vs_archive *archive, const vs_batch *batch, const char *label,
                                vs_run_list *runs, vs_error *error);

/* For a task's `keep_trace`, since a pipe cannot be read twice. */
vs_status vs_archive_keep(vs_archive *archive, size_t input, const vs_encoded_trace *trace,
                          vs_error *error);

/* The trace of a run; a file that was not kept is read again. Free `*owned`, which may be NULL,
 * when done. Any thread may call this. */
vs_status vs_archive_borrow(vs_archive *archive, const vs_run *run, const vs_trace **trace,
                            vs_trace **owned, vs_error *error);

/* Refuses a stored run that names outside code, which only the caller may have loaded. */
vs_status vs_check_run_is_safe(const vs_run *run, vs_error *error);

/* Refuses the conditions and edits that only a replay could honour, in a batch of labels. */
vs_status vs_batch_check_for_labels(const vs_batch *batch, vs_error *error);

#endif
