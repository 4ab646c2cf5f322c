/* The steps of a history: labels, or releases or policies to replay traces under. */
#include "analyze/compare/history.h"
#include "analyze/compare/verdict.h"
#include "base/text.h"
#include "batch/archive.h"
#include "batch/folders.h"
#include "replay/plan.h"

typedef struct step_list {
    const vs_batch *batch;
    const vs_history_options *options;
    vs_archive *archive;
    VS_ARRAY(vs_history_step) steps;
    vs_error *error;
} step_list;

static vs_status add_step(step_list *list, const char *name, const char *change)
{
    vs_history_step step = {VS_RESERVE(&list->steps, 1) ? strdup(name) : NULL, change};
    if (!step.name)
        return vs_fail_no_memory(list->error);
    list->steps.items[list->steps.count++] = step;
    return VS_OK;
}

/* A release can go by its number alone, or without its settings. */
static bool is_step(const char *name, const char *wanted)
{
    size_t length = vs_policy_release_length(name);
    return vs_equal(name, wanted) || (strlen(wanted) == length && vs_starts_with(name, wanted)) ||
           (*wanted && vs_equal(vs_policy_name_parse(name).version, wanted));
}

/* Leaves `*index` alone if nothing is wanted. */
static vs_status find_step(const step_list *list, const char *flag, const char *wanted,
                           size_t *index)
{
    for (size_t i = 0; wanted && i < list->steps.count; i++) {
        *index = i;
        if (is_step(list->steps.items[i].name, wanted))
            return VS_OK;
    }
    return wanted ? vs_fail(list->error, VS_BAD_INPUT,
                            "--%s: there is no step '%s'; they run from %s to %s", flag, wanted,
                            list->steps.items[0].name, VS_LAST(&list->steps).name)
                  : VS_OK;
}

/* The steps have no runs yet. */
static vs_status trim_steps(step_list *list)
{
    if (!list->steps.items)
        return VS_OK;
    size_t first = 0;
    size_t last = list->steps.count - 1;
    VS_TRY(find_step(list, "from", list->options->from, &first));
    VS_TRY(find_step(list, "to", list->options->to, &last));
    if (first > last)
        return vs_fail(list->error, VS_BAD_INPUT, "--from must not come after --to");
    for (size_t i = 0; i < list->steps.count; i++) {
        if (i < first || i > last)
            free((char *)list->steps.items[i].name);
        else
            list->steps.items[i - first] = list->steps.items[i];
    }
    list->steps.count = last - first + 1;
    return VS_OK;
}

/* Labels */

static vs_status list_all_labels(step_list *list)
{
    vs_text_list labels = {0};
    VS_TRY(vs_archive_open_store(list->archive, list->batch, list->error));
    vs_status status = vs_store_labels(list->archive->store, &labels, list->error);
    VS_EACH (label, &labels) {
        if (status == VS_OK && **label)
            status = add_step(list, *label, NULL);
    }
    vs_text_list_clear(&labels);
    if (status == VS_OK && list->steps.count == 0)
        return vs_fail(list->error, VS_BAD_INPUT,
                       "%s has no labels; `vramsim replay --label` files runs under one",
                       list->batch->database);
    return status;
}

static vs_status load_labels(step_list *list)
{
    VS_TRY(vs_batch_check_for_labels(list->batch, list->error));
    if (list->steps.count == 0)
        VS_TRY(list_all_labels(list));
    VS_TRY(trim_steps(list));
    size_t count = 0;
    VS_EACH (step, &list->steps) {
        VS_TRY(vs_archive_load_label(list->archive, list->batch, step->name, &step->runs,
                                     list->error));
        count += step->runs.count;
    }
    return count ? VS_OK
                 : vs_fail(list->error, VS_BAD_INPUT,
                           "no run of these labels matches --name, --gpu and -p; `vramsim runs` "
                           "lists them");
}

/* Releases and policies */

/* A release that lacks one of the settings is left out. */
static vs_status add_release(step_list *list, vs_policy_name policy, const vs_release *release)
{
    char *name = vs_format("%s@%s%s", policy.name, release->name, policy.settings);
    vs_status status = name ? vs_policy_check(name, &list->batch->replay.conditions, list->error)
                            : vs_fail_no_memory(list->error);
    if (status == VS_OK)
        status = add_step(list, name, release->change);
    free(name);
    return status == VS_BAD_INPUT ? VS_OK : status;
}

static vs_status list_releases(step_list *list, const char *text)
{
    vs_policy_name policy = vs_policy_name_parse(text);
    const vs_policy *table = vs_policy_named(policy.name);
    if (!table || !table->release || *policy.version)
        return vs_fail(list->error, VS_BAD_INPUT,
                       "'%s' is no series; give -p for each step, or one policy that has releases "
                       "and leave out the release, as in -p torch",
                       text);
    vs_release release;
    for (size_t i = 0; table->release(i, &release); i++)
        VS_TRY(add_release(list, policy, &release));
    return list->steps.count > 0 ? VS_OK : VS_BAD_INPUT;
}

static vs_status replay_step(void *context, const vs_batch_item *item, void **result,
                             vs_error *error)
{
    const step_list *list = context;
    vs_run *run;
    vs_status status = vs_batch_replay_item(list->batch, item, &run, error);
    *result = run;
    return status;
}

static vs_status collect_run(void *context, const vs_batch_item *item, void *run, vs_error *error)
{
    step_list *list = context;
    if (VS_PUSH(&list->steps.items[item->policy].runs, run))
        return VS_OK;
    vs_run_free(run);
    return vs_fail_no_memory(error);
}

static vs_status keep_trace(void *context, size_t input, const vs_encoded_trace *trace,
                            vs_error *error)
{
    const step_list *list = context;
    return vs_archive_keep(list->archive, input, trace, error);
}

static vs_status replay_traces(step_list *list)
{
    vs_batch batch = *list->batch;
    if (batch.policy_count < 2)
        VS_TRY(list_releases(list, batch.policy_count ? batch.policies[0] : "torch"));
    for (size_t i = 0; batch.policy_count >= 2 && i < batch.policy_count; i++)
        VS_TRY(add_step(list, batch.policies[i], NULL));
    VS_TRY(trim_steps(list));
    const char **policies = vs_zeroed(list->steps.count, sizeof *policies);
    if (!policies)
        return vs_fail_no_memory(list->error);
    batch.policies = policies;
    batch.policy_count = list->steps.count;
    for (size_t i = 0; i < list->steps.count; i++)
        policies[i] = list->steps.items[i].name;
    vs_file_batch files;
    vs_status status = vs_batch_list_files(&batch, &files, list->error);
    bool keeps_traces = list->options->keeps_traces && files.paths.count == 0;
    vs_batch_task task = {replay_step, collect_run, vs_discard_run, list,
                          keeps_traces ? keep_trace : NULL};
    if (status == VS_OK)
        status = vs_batch_run(&files.batch, &task, list->error);
    vs_file_batch_clear(&files);
    free(policies);
    return status;
}

/* The first input says which kind they all are. */
static vs_status gather(step_list *list)
{
    const vs_batch *batch = list->batch;
    for (size_t i = 0; i < batch->input_count; i++) {
        vs_input input = batch->inputs[i];
        VS_TRY(vs_archive_resolve(list->archive, batch, &input, list->error));
        if (!input.label && i == 0)
            return replay_traces(list);
        if (!input.label)
            return vs_fail(list->error, VS_BAD_INPUT,
                           "%s is a file, but '%s' is a label; history takes one kind",
                           vs_input_name(&input), list->steps.items[0].name);
        VS_TRY(add_step(list, input.label, NULL));
    }
    return load_labels(list);
}

vs_status vs_find_history(const vs_batch *batch, const vs_history_options *options,
                          vs_history **history, vs_error *error)
{
    vs_quantity quantity;
    *history = NULL;
    VS_TRY(vs_quantity_find(options->metric ? options->metric : "peak_reserved", &quantity, error));
    if (vs_is_min_capacity(&quantity))
        return vs_fail(error, VS_BAD_INPUT,
                       "runs do not keep min_capacity; `fit`, `leaderboard` and the rules of "
                       "`compare` search for it");
    step_list list = {batch, options, vs_archive_new(batch), .error = error};
    vs_status status = list.archive ? gather(&list) : vs_fail_no_memory(error);
    if (status == VS_OK)
        status = vs_history_make(list.steps.items, list.steps.count, &quantity, history, error);
    if (status == VS_OK) {
        (*history)->archive = list.archive;
        return VS_OK;
    }
    vs_history_steps_free(list.steps.items, list.steps.count);
    vs_archive_free(list.archive);
    return status;
}
