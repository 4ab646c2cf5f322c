/* With many traces the threads take a trace each, and with few they share one's policies. Results
 * are stored and reported in the order of the command line, each as soon as its turn has come. */
#include "cli/suite.h"

#include <pthread.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/text.h"
#include "device/cuda/card.h"
#include "model/workload.h"
#include "replay/pool.h"
#include "store/database.h"
#include "trace/binary.h"

typedef struct outcome {
    vs_replay_options options;
    vs_run *run;
    vs_status status;
    vs_error error;
} outcome;

typedef struct job {
    const char *path;
    vs_trace *trace;
    bool encodes;
    vs_buffer encoded;
    char hash[VS_HASH_TEXT];
    VS_ARRAY(outcome) outcomes;
    vs_status status;
    vs_error error;
    bool done;
} job;

typedef struct batch {
    vs_cli *cli;
    const vs_suite *suite;
    vs_workers within_trace;
    job *jobs;

    pthread_mutex_t lock; /* guards the rest, and each job's `done` */
    size_t next_to_deliver;
    bool stores;
    vs_store *store;
    vs_run_list *runs;
} batch;

char *vs_cli_workload(const vs_cli *cli, const char *path)
{
    const char *name = vs_cli_value(cli, &vs_flag_name);
    return name ? strdup(name) : vs_workload_name(path);
}

/* Working on one trace */

/* Encoding the trace for the store takes as long as several replays, so it is the first task. */
static vs_status replay_or_encode(void *context, size_t index, vs_error *error)
{
    job *work = context;
    if (work->encodes && index == 0)
        return vs_binary_write(work->trace, &work->encoded, work->hash, error);
    outcome *result = &work->outcomes.items[index - work->encodes];
    result->status = vs_replay(work->trace, &result->options, &result->run, &result->error);
    return VS_OK;
}

static vs_status work_on(const batch *shared, job *work)
{
    const vs_cli *cli = shared->cli;
    VS_TRY(vs_cli_open_trace(cli, work->path, &work->trace, &work->error));
    for (size_t gpu = 0; gpu < work->trace->gpus.count; gpu++) {
        for (size_t i = 0;
             vs_cli_wants_gpu(cli, work->trace, gpu) && i < shared->suite->policy_count; i++) {
            outcome planned = {.options = cli->replay};
            planned.options.policy = shared->suite->policies[i];
            planned.options.gpu_index = gpu;
            if (!VS_PUSH(&work->outcomes, planned))
                return vs_fail_no_memory(&work->error);
        }
    }
    return vs_for_each(&shared->within_trace, work->outcomes.count + work->encodes,
                       replay_or_encode, work, &work->error);
}

/* Delivering */

/* After a failure nothing more is stored, but the results are still printed. */
static void check_storing(batch *shared, vs_status status)
{
    if (status == VS_OK)
        return;
    vs_cli_report(shared->cli, status, &shared->cli->error);
    shared->stores = false;
}

static vs_status store_trace(batch *shared, const job *work)
{
    if (!shared->store)
        VS_TRY(vs_cli_open_store(shared->cli, VS_STORE_CREATE, &shared->store));
    return vs_store_put_encoded(shared->store, work->hash, work->encoded.items, work->encoded.count,
                                &shared->cli->error);
}

static bool repeats_first(const batch *shared, const vs_run *run, size_t first_of_job)
{
    for (size_t i = first_of_job; i < shared->runs->count; i++) {
        const vs_run *earlier = shared->runs->items[i];
        if (earlier->spec.gpu == run->spec.gpu && earlier->digest == run->digest &&
            vs_equal(earlier->spec.allocator, run->spec.allocator))
            return true;
    }
    return false;
}

static void deliver_run(batch *shared, const job *work, outcome *result, size_t first_of_job)
{
    vs_cli *cli = shared->cli;
    vs_run *run = result->run;
    if (shared->suite->are_defaults &&
        (run ? repeats_first(shared, run, first_of_job)
             : result->status == VS_BAD_INPUT && shared->runs->count > first_of_job))
        return;
    if (run) {
        const char *label = vs_cli_value(cli, &vs_flag_label);
        run->workload = vs_cli_workload(cli, work->path);
        run->label = strdup(label ? label : "");
        if (!run->workload || !run->label || !VS_PUSH(shared->runs, run))
            result->status = vs_fail_no_memory(&result->error);
    }
    if (result->status != VS_OK || !run) {
        vs_error_prefix(&result->error, "%s: ", work->path);
        vs_cli_report(cli, result->status, &result->error);
        return;
    }
    result->run = NULL;
    if (shared->stores && shared->runs->count == first_of_job + 1)
        check_storing(shared, store_trace(shared, work));
    vs_filing filing = {work->hash, run->workload, run->label};
    if (shared->stores)
        check_storing(shared, vs_store_put_run(shared->store, &filing, run, &cli->error));
}

static void deliver(batch *shared, job *work)
{
    size_t first_of_job = shared->runs->count;
    if (work->status != VS_OK)
        vs_cli_report(shared->cli, work->status, &work->error);
    VS_EACH (result, &work->outcomes) {
        if (work->status == VS_OK)
            deliver_run(shared, work, result, first_of_job);
        vs_run_free(result->run);
    }
    free(work->outcomes.items);
    vs_buffer_clear(&work->encoded);
}

static vs_status do_job(void *context, size_t index, vs_error *error)
{
    (void)error;
    batch *shared = context;
    job *work = &shared->jobs[index];
    work->status = work_on(shared, work);
    vs_trace_free(work->trace);

    pthread_mutex_lock(&shared->lock);
    work->done = true;
    while (shared->next_to_deliver < shared->cli->operands.count &&
           shared->jobs[shared->next_to_deliver].done)
        deliver(shared, &shared->jobs[shared->next_to_deliver++]);
    pthread_mutex_unlock(&shared->lock);
    return VS_OK;
}

static vs_status run_batch(batch *shared)
{
    vs_cli *cli = shared->cli;
    size_t count = cli->operands.count;
    if (cli->replay.device)
        VS_TRY(vs_card_check(cli->replay.device, &cli->error));
    /* An existing database is checked before the work; a new one is made only for a first run. */
    if (shared->stores && access(vs_cli_database(cli), F_OK) == 0)
        VS_TRY(vs_cli_open_store(cli, VS_STORE_CREATE, &shared->store));
    for (size_t i = 0; i < count; i++)
        shared->jobs[i] = (job){.path = cli->operands.items[i], .encodes = shared->stores};

    shared->within_trace = vs_workers_share(&cli->workers, count);
    vs_error error;
    return vs_for_each(&cli->workers, count, do_job, shared, &error);
}

vs_status vs_suite_run(vs_cli *cli, const vs_suite *suite, vs_run_list *runs)
{
    batch shared = {.cli = cli,
                    .suite = suite,
                    .jobs = vs_zeroed(cli->operands.count, sizeof(job)),
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .stores = suite->stores && vs_cli_database(cli),
                    .runs = runs};
    vs_status status = shared.jobs ? run_batch(&shared) : vs_fail_no_memory(&cli->error);
    vs_store_close(shared.store);
    free(shared.jobs);
    return status;
}
