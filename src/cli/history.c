#include "base/arith.h"
#include "base/text.h"
#include "cli/drawing.h"
#include "cli/subjects.h"
#include "model/policy_name.h"
#include "replay/plan.h"
#include "replay/pool.h"
#include "report/changes/changes.h"

static const vs_flag metric_flag = {"metric", 0, "METRIC", "what to follow; default peak_reserved"};
static const vs_flag from_flag = {"from", 0, "STEP", "start at this release or label"};
static const vs_flag to_flag = {"to", 0, "STEP", "end at this release or label"};

typedef struct course {
    vs_cli *cli;
    vs_store *store;
    VS_ARRAY(vs_history_step) steps; /* they own their names and their runs */
    vs_run_list *replayed;           /* of trace files: a list for each operand and step */
    vs_shelf shelf;                  /* of those files, if they are to be drawn */
} course;

static vs_status add_step(course *series, const char *name, const char *change)
{
    vs_history_step step = {VS_RESERVE(&series->steps, 1) ? strdup(name) : NULL, change};
    if (!step.name)
        return vs_fail_no_memory(&series->cli->error);
    series->steps.items[series->steps.count++] = step;
    return VS_OK;
}

static void clear_step(vs_history_step *step)
{
    free((char *)step->name);
    vs_run_list_clear(&step->runs);
}

/* A release can go by its number alone. */
static bool is_step(const char *name, const char *wanted)
{
    const char *release = strchr(name, '@');
    size_t length = vs_policy_release_length(name);
    if (vs_starts_with(name, wanted) && (name[strlen(wanted)] == '\0' || strlen(wanted) == length))
        return true;
    return release && vs_starts_with(release + 1, wanted) &&
           release + 1 + strlen(wanted) == name + length;
}

static vs_status find_step(course *series, const vs_flag *flag, size_t *index)
{
    const char *wanted = vs_cli_value(series->cli, flag);
    if (!wanted || !series->steps.items)
        return VS_OK;
    for (*index = 0; *index < series->steps.count; ++*index) {
        if (is_step(series->steps.items[*index].name, wanted))
            return VS_OK;
    }
    return vs_cli_usage(series->cli, "--%s: there is no step '%s'; they run from %s to %s",
                        flag->name, wanted, series->steps.items[0].name,
                        VS_LAST(&series->steps).name);
}

/* Applies --from and --to. */
static vs_status trim_steps(course *series)
{
    if (!series->steps.items)
        return VS_OK;
    size_t first = 0;
    size_t last = series->steps.count - 1;
    VS_TRY(find_step(series, &from_flag, &first));
    VS_TRY(find_step(series, &to_flag, &last));
    if (first > last)
        return vs_cli_usage(series->cli, "--from must not come after --to");
    for (size_t i = 0; i < series->steps.count; i++) {
        if (i < first || i > last)
            clear_step(&series->steps.items[i]);
        else
            series->steps.items[i - first] = series->steps.items[i];
    }
    series->steps.count = last - first + 1;
    return VS_OK;
}

/* Labels */

static vs_status list_all_labels(course *series)
{
    vs_cli *cli = series->cli;
    vs_text_list labels = {0};
    VS_TRY(vs_cli_open_store(cli, VS_STORE_READ, &series->store));
    vs_status status = vs_store_labels(series->store, &labels, &cli->error);
    VS_EACH (label, &labels) {
        if (status == VS_OK && **label)
            status = add_step(series, *label, NULL);
    }
    vs_text_list_clear(&labels);
    if (status == VS_OK && series->steps.count == 0)
        return vs_cli_usage(cli, "%s has no labels; `vramsim replay --label` files runs under one",
                            vs_cli_database(cli));
    return status;
}

static vs_status follow_labels(course *series)
{
    vs_cli *cli = series->cli;
    VS_TRY(vs_cli_refuse_replay_flags(cli));
    VS_EACH (label, &cli->operands)
        VS_TRY(add_step(series, *label, NULL));
    if (cli->operands.count == 0)
        VS_TRY(list_all_labels(series));
    VS_TRY(trim_steps(series));
    VS_EACH (step, &series->steps)
        VS_TRY(vs_cli_load_label(cli, series->store, step->name, &step->runs));
    return VS_OK;
}

/* Releases and policies */

/* A release that lacks one of the settings is left out. */
static vs_status add_release(course *series, const char *policy, const vs_release *release)
{
    vs_cli *cli = series->cli;
    int name_length = (int)vs_policy_release_length(policy);
    char *name = vs_format("%.*s@%s%s", name_length, policy, release->name, policy + name_length);
    vs_status status = name ? vs_policy_check(name, &cli->replay.conditions, &cli->error)
                            : vs_fail_no_memory(&cli->error);
    if (status == VS_OK)
        status = add_step(series, name, release->change);
    free(name);
    return status == VS_BAD_INPUT ? VS_OK : status;
}

static vs_status list_releases(course *series, const char *policy)
{
    vs_cli *cli = series->cli;
    char name[64];
    vs_copy_text(name, vs_min(sizeof name, vs_policy_release_length(policy) + 1), policy);
    const vs_policy *table = vs_policy_named(name);
    if (!table || !table->release)
        return vs_cli_usage(cli,
                            "'%s' is no series; give -p for each step, or one policy that has "
                            "releases and leave out the release, as in -p torch",
                            policy);
    vs_release release;
    for (size_t i = 0; table->release(i, &release); i++)
        VS_TRY(add_release(series, policy, &release));
    return series->steps.count > 0 ? VS_OK : VS_BAD_INPUT;
}

static vs_status list_policies(course *series)
{
    vs_cli *cli = series->cli;
    size_t count = vs_cli_count(cli, &vs_flag_policy);
    if (count < 2)
        return list_releases(series, count ? vs_cli_value(cli, &vs_flag_policy) : "torch");
    VS_TRY(vs_cli_check_policies(cli));
    for (size_t i = 0; i < count; i++)
        VS_TRY(add_step(series, vs_cli_value_at(cli, &vs_flag_policy, i), NULL));
    return VS_OK;
}

typedef struct trace_job {
    const course *series;
    const vs_trace *trace;
    vs_run_list *runs; /* one for each step */
} trace_job;

static vs_status replay_step(void *context, size_t step, vs_error *error)
{
    const trace_job *job = context;
    vs_replay_options options = job->series->cli->replay;
    options.policy = job->series->steps.items[step].name;
    return vs_cli_replay_gpus(job->series->cli, job->trace, options, &job->runs[step], error);
}

static vs_status replay_steps(void *context, size_t operand, const vs_trace *trace,
                              const vs_workers *workers, vs_error *error)
{
    const course *series = context;
    VS_TRY(vs_shelve(&series->shelf, operand, trace, error));
    trace_job job = {series, trace, series->replayed + operand * series->steps.count};
    vs_status status = vs_for_each(workers, series->steps.count, replay_step, &job, error);
    for (size_t step = 0; status != VS_OK && step < series->steps.count; step++)
        vs_run_list_clear(&job.runs[step]);
    return status;
}

static vs_status follow_traces(course *series)
{
    vs_cli *cli = series->cli;
    VS_TRY(list_policies(series));
    VS_TRY(trim_steps(series));
    if (vs_cli_draws(cli) && !vs_shelf_init(&series->shelf, cli->operands.count))
        return vs_fail_no_memory(&cli->error);
    size_t list_count = cli->operands.count * series->steps.count;
    series->replayed = vs_zeroed(list_count, sizeof(vs_run_list));
    if (!series->replayed)
        return vs_fail_no_memory(&cli->error);
    vs_status status = vs_cli_for_each_trace(cli, replay_steps, series);
    for (size_t i = 0; i < list_count; i++) {
        VS_EACH (run, &series->replayed[i]) {
            if (VS_PUSH(&series->steps.items[i % series->steps.count].runs, *run))
                *run = NULL;
            else
                status = vs_fail_no_memory(&cli->error);
        }
        vs_run_list_clear(&series->replayed[i]);
    }
    free(series->replayed);
    return status;
}

/* The first operand says which kind they all are. */
static vs_status gather(course *series)
{
    vs_cli *cli = series->cli;
    bool is_label = true;
    VS_EACH (operand, &cli->operands) {
        VS_TRY(vs_cli_is_label(cli, *operand, &series->store, &is_label));
        if (!is_label && operand == cli->operands.items)
            return follow_traces(series);
        if (!is_label)
            return vs_cli_usage(cli, "%s is a file, but '%s' is a label; history takes one kind",
                                *operand, cli->operands.items[0]);
    }
    return follow_labels(series);
}

static vs_status show(course *series, const vs_history *history)
{
    vs_cli *cli = series->cli;
    vs_document document;
    vs_document_init(&document, "points");
    vs_view_history(&document, history, cli->format);
    vs_store_lender lender = {series->store, PTHREAD_MUTEX_INITIALIZER};
    vs_trace_source source =
        series->shelf.traces ? vs_lend_shelved(&series->shelf) : vs_lend_stored(&lender);
    vs_detail_options drawing = {.history = history, .store = series->store, .sources = {source}};
    return vs_cli_emit(cli, &document, vs_cli_draw(cli, &document, drawing));
}

static vs_status answer(course *series, const vs_quantity *quantity)
{
    vs_cli *cli = series->cli;
    vs_history *history;
    VS_TRY(
        vs_history_make(series->steps.items, series->steps.count, quantity, &history, &cli->error));
    vs_status status = VS_OK;
    if (history->series_count > 0) {
        status = show(series, history);
    } else if (cli->exit_status == VS_EXIT_DONE) {
        status = vs_cli_usage(cli, "no run of these labels matches --name, --gpu and -p; "
                                   "`vramsim runs` lists them");
    }
    vs_history_free(history);
    return status;
}

static vs_status run(vs_cli *cli)
{
    const char *metric = vs_cli_value(cli, &metric_flag);
    vs_quantity quantity;
    VS_TRY(vs_quantity_find(metric ? metric : "peak_reserved", &quantity, &cli->error));
    VS_TRY(vs_cli_check_drawing(cli));
    course series = {cli};
    vs_status status = gather(&series);
    if (status == VS_OK)
        status = answer(&series, &quantity);
    VS_EACH (step, &series.steps)
        clear_step(step);
    free(series.steps.items);
    vs_shelf_clear(&series.shelf);
    vs_store_close(series.store);
    return status;
}

const vs_command vs_history_command = {
    .name = "history",
    .summary = "follow one metric over labels, or over PyTorch's releases",
    .operands = "[LABEL...] [--metric METRIC]\n"
                "TRACE... [-p POLICY]... [--from RELEASE] [--to RELEASE]",
    .description =
        "Follows one metric of each workload from step to step, and marks where it\n"
        "changed. The steps are the labels given, or else all labels, oldest first. Given\n"
        "trace files, they are PyTorch's releases; one -p gives them settings, and\n"
        "several -p are the steps themselves. Nothing is stored.",
    .example = "vramsim history monday tuesday wednesday --metric fragmentation\n"
               "vramsim history snapshot.pickle --from 2.0",
    .flags = (const vs_flag *const[]){&metric_flag, &from_flag, &to_flag, &vs_flag_policy,
                                      &vs_flag_name, VS_ROOM_FLAGS, &vs_flag_what_if, &vs_flag_plot,
                                      &vs_flag_output, NULL},
    .most_operands = VS_MANY,
    .draws = true,
    .run = run,
};
