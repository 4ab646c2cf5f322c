/* The one loop over the inputs of a batch, their GPUs and its policies. */
#ifndef VS_BATCH_BATCH_H
#define VS_BATCH_BATCH_H

#include <vramsim/batch.h>

#include "base/buffer.h"
#include "batch/fingerprint.h"

/* One GPU of one input under one policy. */
typedef struct vs_batch_item {
    size_t input; /* indexes of the batch's lists */
    size_t policy;
    const char *name;          /* of the input */
    size_t gpu_count;          /* of its trace, selected or not */
    vs_replay_options options; /* with no policies in the batch, its policy is NULL */

    /* Only for `run`. */
    const vs_trace *trace; /* with the batch's edits */
    vs_workers workers;    /* the item's share of the threads */
} vs_batch_item;

/* A trace as a database keeps it. */
typedef struct vs_encoded_trace {
    vs_buffer bytes;
    char hash[VS_HASH_TEXT];
} vs_encoded_trace;

typedef struct vs_batch_task {
    /* Called for each item, on any thread. It may leave `*result` NULL. */
    vs_status (*run)(void *context, const vs_batch_item *item, void **result, vs_error *error);

    /* Called for each result that is not NULL: one at a time, and in the order of the inputs, then
     * their GPUs, then the policies. It takes over the result, whatever its status. */
    vs_status (*collect)(void *context, const vs_batch_item *item, void *result, vs_error *error);

    /* Frees a result that is not collected, since the batch has failed. */
    void (*discard)(void *result);

    void *context;

    /* May be NULL. Called like `collect`, after the last result of each input that was read. */
    vs_status (*keep_trace)(void *context, size_t input, const vs_encoded_trace *trace,
                            vs_error *error);

    /* Unless this is VS_NEVER_THE_SAME, items that are the same in that sense are run once. `copy`
     * then makes the result of `item` from such another's, on any thread. It gives NULL if the host
     * is out of memory, and the item is run after all. */
    vs_sameness sameness;
    void *(*copy)(void *context, const void *result, const vs_batch_item *item);
} vs_batch_task;

/* Checks the policies, and then runs the task on every item. Only a few traces are in memory at a
 * time. A failure's message is given the name of its input. */
vs_status vs_batch_run(const vs_batch *batch, const vs_batch_task *task, vs_error *error);

/* Checks the device and each policy, so that a mistake is found before a large trace is read. */
vs_status vs_batch_check(const vs_batch *batch, vs_error *error);

/* Passes a failure to the batch's `on_failure` and gives VS_OK, or else gives `status`. */
vs_status vs_batch_tolerate(const vs_batch *batch, vs_status status, const vs_error *error);

/* Replays an item, and names the run's workload and input. */
vs_status vs_batch_replay_item(const vs_batch *batch, const vs_batch_item *item, vs_run **run,
                               vs_error *error);

/* The `copy` of what that gives. */
vs_run *vs_batch_copy_run(const vs_batch *batch, const vs_run *run, const vs_batch_item *item);

/* Whether equal traces must give equal results: no real device, and no outside code, has a say. */
bool vs_batch_is_repeatable(const vs_batch *batch);

/* The `discard` of a task whose results are runs. */
void vs_discard_run(void *run);

/* The path, the label, or the name that the trace was read under. */
const char *vs_input_name(const vs_input *input);

/* Whether the policy at this index is in the list before, too. */
bool vs_batch_repeats_policy(const vs_batch *batch, size_t index);

bool vs_batch_selects(const vs_batch *batch, const vs_trace *trace, size_t gpu_index);

/* The trace of an input, with the batch's edits, and with a GPU that the batch selects. Free
 * `*owned` afterwards; it is NULL if the trace is the caller's own. */
vs_status vs_batch_open(const vs_batch *batch, const vs_input *input, const vs_trace **trace,
                        vs_trace **owned, vs_error *error);

#endif
