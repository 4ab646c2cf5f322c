/* The SQLite database of runs and of the traces that they came from.
 *
 * A store belongs to one thread. Any number of processes may use one file at once.
 */
#ifndef VRAMSIM_STORE_H
#define VRAMSIM_STORE_H

#include <vramsim/replay.h>

typedef struct vs_store vs_store;

typedef enum vs_store_mode {
    VS_STORE_CREATE,  /* make the file if there is none */
    VS_STORE_EXISTING /* fail if there is none */
} vs_store_mode;

/* Migrates a file from an older version. One that is not ours, or is from a newer version, is
 * refused and left untouched. */
VS_API vs_status vs_store_open(const char *path, vs_store_mode mode, vs_store **store,
                               vs_error *error);
VS_API void vs_store_close(vs_store *store);

/* Keeps `trace` unless it is already there, and gives its content hash. */
VS_API vs_status vs_store_put_trace(vs_store *store, const vs_trace *trace, char hash[VS_HASH_TEXT],
                                    vs_error *error);
VS_API vs_status vs_store_get_trace(vs_store *store, const char *hash, vs_trace **trace,
                                    vs_error *error);

/* What a run is filed under. */
typedef struct vs_filing {
    const char *trace_hash; /* from vs_store_put_trace */
    const char *workload;
    const char *label; /* NULL is "" */
} vs_filing;

/* Stores `run` in one transaction, in place of any run with the same key, and fills in the fields
 * that the store owns. */
VS_API vs_status vs_store_put_run(vs_store *store, const vs_filing *filing, vs_run *run,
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

typedef struct vs_run_list {
    vs_run **items;
    size_t count;
    size_t capacity;
} vs_run_list;

/* Frees the runs and empties the list. */
VS_API void vs_run_list_clear(vs_run_list *runs);

/* Appends the matching runs to `runs`, oldest first. */
VS_API vs_status vs_store_find(vs_store *store, const vs_run_filter *filter, vs_run_list *runs,
                               vs_error *error);

typedef struct vs_label_list {
    char **items;
    size_t count;
    size_t capacity;
} vs_label_list;

VS_API void vs_label_list_clear(vs_label_list *labels);

/* Appends each label, "" included, in the order that their first runs were stored. */
VS_API vs_status vs_store_labels(vs_store *store, vs_label_list *labels, vs_error *error);

/* Deletes the matching runs, and those of their traces that no other run uses. */
VS_API vs_status vs_store_delete(vs_store *store, const vs_run_filter *filter, size_t *deleted,
                                 vs_error *error);

typedef struct vs_merge_counts {
    size_t added;
    size_t present; /* their key was already there; the run in `store` is kept */
} vs_merge_counts;

/* Copies every run of `source` that `store` lacks, with its trace. */
VS_API vs_status vs_store_merge(vs_store *store, vs_store *source, vs_merge_counts *counts,
                                vs_error *error);

#endif
