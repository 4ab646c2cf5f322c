/* A batch: the inputs, GPUs and policies that a command works on. */
#ifndef VRAMSIM_BATCH_H
#define VRAMSIM_BATCH_H

#include <vramsim/document.h>
#include <vramsim/replay.h>
#include <vramsim/workers.h>

/* Set one. */
typedef struct vs_input {
    const char *path;      /* of a trace file or a folder; "-" is standard input */
    const char *label;     /* of runs in the batch's database */
    const vs_trace *trace; /* it must outlive the result */

    /* As a user types it. For compare and history it is a file or a label, whichever exists; "./"
     * or "label:" in front says which. Elsewhere it is a path. */
    const char *path_or_label;
} vs_input;

/* Where a result keeps the traces of its runs. */
typedef struct vs_archive vs_archive;

typedef struct vs_batch {
    const vs_input *inputs;
    size_t input_count;
    const char *const *policies; /* with none, each command has its own default */
    size_t policy_count;
    bool has_gpu; /* otherwise every GPU of each input */
    int gpu;
    unsigned edits;           /* VS_EDIT_ flags */
    vs_replay_options replay; /* all but the policy and the GPU */
    const char *workload;     /* NULL takes it from the name of each file */
    const char *database;     /* its path; NULL is none */
    vs_workers workers;

    /* If set, an input or a policy that fails is passed to this, and the rest go on; the calls
     * never overlap. Otherwise the first failure ends the batch. */
    void (*on_failure)(void *context, const vs_error *error);
    void *context;
} vs_batch;

/* Appends a run for each input, GPU and policy, in that order, and stores it under `label` (NULL is
 * "") if the batch has a database. With no policies, it replays `recorded` and the usual
 * alternatives. A folder stands for the traces in it. The runs of several inputs come without their
 * timelines. Clear the list afterwards, whatever the status. */
VS_API vs_status vs_replay_batch(const vs_batch *batch, const char *label, vs_run_list *runs,
                                 vs_error *error);

typedef enum vs_runs_view {
    VS_RUNS_SIDE_BY_SIDE, /* a table for each trace and GPU, with changes against its first row */
    VS_RUNS_LISTED,       /* a line for each stored run */
    VS_RUNS_IN_FULL,
    VS_RUNS_DELETED
} vs_runs_view;

VS_API vs_status vs_runs_document(const vs_run_list *runs, vs_runs_view view,
                                  vs_document **document, vs_error *error);

#endif
