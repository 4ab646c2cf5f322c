/* What compare and history work on: labels in the database, and trace files that they replay
 * without storing the runs. */
#ifndef VS_CLI_SUBJECTS_H
#define VS_CLI_SUBJECTS_H

#include <pthread.h>

#include "cli/cli.h"
#include "replay/plan.h"

/* Whether an operand is a label, and not a trace file. A label wins over a file of its name, unless
 * that has a '/'. Opens `*store` when it is first needed. It is an error to be neither. */
vs_status vs_cli_is_label(vs_cli *cli, const char *operand, vs_store **store, bool *is_label);

/* Appends the runs of a label that --name, --gpu and any -p select. */
vs_status vs_cli_load_label(vs_cli *cli, vs_store *store, const char *label, vs_run_list *runs);

/* Refuses the flags that only a replay could honour. */
vs_status vs_cli_refuse_replay_flags(vs_cli *cli);

/* These append the run of a plan, or one for each selected GPU. Any thread may call them. */
vs_status vs_cli_replay_plan(const vs_cli *cli, const vs_plan *plan, vs_run_list *runs,
                             vs_error *error);
vs_status vs_cli_replay_gpus(const vs_cli *cli, const vs_trace *trace, vs_replay_options options,
                             vs_run_list *runs, vs_error *error);

/* `workers` is the task's share of the threads. */
typedef vs_status vs_trace_task(void *context, size_t operand, const vs_trace *trace,
                                const vs_workers *workers, vs_error *error);

/* Reads each operand, and gives it to `task` on some thread. One that fails is reported, and the
 * others go on. */
vs_status vs_cli_for_each_trace(vs_cli *cli, vs_trace_task *task, void *context);

/* lenders.c */

/* Lends one trace, which the command line named, for any run. */
vs_trace_source vs_lend_trace(const vs_trace *trace);

typedef struct vs_store_lender {
    vs_store *store;
    pthread_mutex_t lock;
} vs_store_lender;

/* Lends each run its stored trace. */
vs_trace_source vs_lend_stored(vs_store_lender *lender);

/* Keeps the trace of each operand in compact form, since a pipe cannot be read twice. */
typedef struct vs_shelf {
    struct vs_shelved *traces; /* NULL if none are to be kept */
    size_t count;
} vs_shelf;

/* False if the host is out of memory. */
bool vs_shelf_init(vs_shelf *shelf, size_t operand_count);
void vs_shelf_clear(vs_shelf *shelf);

/* Does nothing to a zeroed shelf. Several threads may call it, each for its own operand. */
vs_status vs_shelve(const vs_shelf *shelf, size_t operand, const vs_trace *trace, vs_error *error);

/* Lends each run the trace that it names. */
vs_trace_source vs_lend_shelved(vs_shelf *shelf);

#endif
