/* The SQLite database of runs and of the traces that they came from.
 *
 * A store belongs to one thread. Any number of processes may use one file at once.
 */
#ifndef VRAMSIM_STORE_H
#define VRAMSIM_STORE_H

#include <vramsim/document.h>
#include <vramsim/replay.h>

typedef struct vs_store vs_store;

typedef enum vs_store_mode {
    VS_STORE_READ,  /* changes nothing, and leaves no file behind */
    VS_STORE_WRITE, /* upgrades a file from an older version */
    VS_STORE_CREATE /* likewise, and makes the file if there is none */
} vs_store_mode;

/* A file that is not ours, or is from a newer version, is refused and left untouched. Runs are
 * added by vs_replay_batch. */
VS_API vs_status vs_store_open(const char *path, vs_store_mode mode, vs_store **store,
                               vs_error *error);
VS_API void vs_store_close(vs_store *store);

/* The trace that has this hash in the spec of a run. A damaged one is VS_BAD_INPUT. */
VS_API vs_status vs_store_get_trace(vs_store *store, const char *hash, vs_trace **trace,
                                    vs_error *error);

/* Selects the runs that match every field that is set. */
typedef struct vs_run_filter {
    int64_t id;
    const char *label;
    const char *workload;
    const char *policy; /* canonical; without its @VERSION, any version */
    const char *device;
    const char *status; /* "ok" or "oom" */
    bool has_gpu;
    int gpu;
    bool with_samples; /* also load each run's timeline */
} vs_run_filter;

/* Appends the matching runs to `runs`, oldest first. */
VS_API vs_status vs_store_find(vs_store *store, const vs_run_filter *filter, vs_run_list *runs,
                               vs_error *error);

typedef struct vs_run_selection {
    vs_run_filter filter;      /* all but the label and the policy */
    const char *const *labels; /* with none, any */
    size_t label_count;
    const char *const *policies; /* likewise */
    size_t policy_count;
} vs_run_selection;

/* Appends the runs of each label under each policy, in that order, and each once. A label or a
 * policy that no run has is VS_BAD_INPUT, since it is more likely mistyped than meant; so is
 * finding nothing. */
VS_API vs_status vs_store_find_each(vs_store *store, const vs_run_selection *selection,
                                    vs_run_list *runs, vs_error *error);

typedef struct vs_text_list {
    char **items;
    size_t count;
    size_t capacity;
} vs_text_list;

VS_API void vs_text_list_clear(vs_text_list *texts);

/* Appends each label, "" included, in the order that their first runs were stored. */
VS_API vs_status vs_store_labels(vs_store *store, vs_text_list *labels, vs_error *error);

/* A label that no run has is VS_BAD_INPUT, with a list of those there are. */
VS_API vs_status vs_store_check_label(vs_store *store, const char *label, vs_error *error);

/* Deletes the matching runs, and those of their traces that no other run uses. */
VS_API vs_status vs_store_delete(vs_store *store, const vs_run_filter *filter, size_t *deleted,
                                 vs_error *error);

typedef struct vs_merge_counts {
    size_t added;
    size_t present; /* their key was already there; the run in `store` is kept */
    size_t damaged; /* left out, since neither database has a good copy of their trace */
} vs_merge_counts;

/* Copies every run of `source` that `store` lacks, with its trace, and mends damaged traces of
 * `store`. If runs are left out, the rest are still copied, and the status is VS_BAD_INPUT. */
VS_API vs_status vs_store_merge(vs_store *store, vs_store *source, vs_merge_counts *counts,
                                vs_error *error);

/* A row for each of the databases at `paths`. */
VS_API vs_status vs_merges_document(const char *const *paths, const vs_merge_counts *counts,
                                    size_t count, vs_document **document, vs_error *error);

#endif
