/* A comparison from start to end: pairing, verdicts, causes, and the memory that holds them. */
#include "analyze/compare/pair_analysis.h"
#include "analyze/compare/pairing.h"
#include "analyze/compare/sides.h"
#include "analyze/compare/verdict.h"
#include "base/text.h"
#include "batch/folders.h"
#include "model/claims.h"
#include "model/ranks.h"
#include "model/run.h"
#include "program/sites.h"
#include "replay/pool.h"

typedef struct comparer {
    const vs_batch *batch;
    vs_comparison *comparison;
    VS_ARRAY(vs_pair) pairs; /* until the comparison takes them over */
} comparer;

static void clear_pair(vs_pair *pair)
{
    vs_run_free(pair->runs[VS_BASE]);
    vs_run_free(pair->runs[VS_NEW]);
    for (size_t i = 0; i < pair->site_count; i++)
        vs_site_clear(&pair->sites[i].site);
    free(pair->sites);
    vs_site_clear(&pair->first_difference.request.site);
    vs_site_clear(&pair->extra_segment.request.site);
    vs_notes_free(pair->notes, pair->note_count);
}

/* A program that has come to record nothing at all fails the gate instead. */
static vs_status check_gate_applies(const vs_pair *pair, vs_error *error)
{
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++) {
        const vs_run *run = pair->runs[side];
        if (side == VS_NEW && run->coverage == VS_COVERAGE_NO_HISTORY)
            continue;
        vs_status status = vs_check_coverage(run->coverage, error);
        if (status != VS_OK) {
            vs_error_prefix(error, "no gate can use %s. ", run->trace);
            return status;
        }
    }
    return VS_OK;
}

/* `trace` is that of both runs, or NULL to take theirs from the archive. */
static vs_status examine(const comparer *comparing, vs_pair *pair, const vs_trace *trace,
                         vs_error *error)
{
    if (comparing->comparison->rule_count > 0)
        VS_TRY(check_gate_applies(pair, error));
    vs_pair_analysis analysis = {.comparison = comparing->comparison,
                                 .pair = pair,
                                 .plugin_path = comparing->batch->replay.conditions.plugin_path,
                                 .traces = {trace, trace},
                                 .error = error};
    vs_status status = vs_decide_under_same_conditions(&analysis);
    if (status == VS_OK)
        status = vs_find_cause(&analysis);
    vs_pair_close(&analysis);
    return status;
}

/* Two inputs */

static vs_status examine_pair(void *context, size_t index, vs_error *error)
{
    const comparer *comparing = context;
    return examine(comparing, &comparing->pairs.items[index], NULL, error);
}

/* If it cannot be found it stays 0, and then the run breaks each rule that names it. */
static bool find_lone_min_capacity(const comparer *comparing, vs_run *run)
{
    vs_error error;
    vs_pair alone = {{run, run}};
    vs_pair_analysis analysis = {.comparison = comparing->comparison,
                                 .pair = &alone,
                                 .plugin_path = comparing->batch->replay.conditions.plugin_path,
                                 .error = &error};
    vs_status status =
        vs_pair_find_min_capacity(&analysis, VS_NEW, VS_NEW, &run->metrics.min_capacity);
    vs_pair_close(&analysis);
    return status != VS_NO_MEMORY;
}

/* Moves every run into a pair, or among the unpaired; both lists have space for them. */
static bool take_runs(comparer *comparing, vs_run_list runs[VS_SIDE_COUNT],
                      const vs_pairing *pairing)
{
    vs_comparison *comparison = comparing->comparison;
    bool ok = true;
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++) {
        for (size_t i = 0; i < runs[side].count; i++) {
            vs_partner partner = pairing->partners[side][i];
            if (partner.is_lesser_rank) {
                vs_run_free(runs[side].items[i]);
            } else if (partner.index == VS_NO_PARTNER) {
                vs_unpaired *lone = &comparison->unpaired[comparison->unpaired_count++];
                *lone = (vs_unpaired){runs[side].items[i], side, partner.superseded};
                if (side == VS_NEW && !partner.superseded && !partner.is_covered)
                    ok &= find_lone_min_capacity(comparing, lone->run);
                vs_decide_unpaired(comparison, lone, partner.is_covered);
            } else if (side == VS_BASE) {
                vs_pair *pair = &comparing->pairs.items[comparing->pairs.count++];
                *pair = (vs_pair){{runs[VS_BASE].items[i], runs[VS_NEW].items[partner.index]}};
                pair->rank_counts[VS_BASE] = partner.rank_count;
                pair->rank_counts[VS_NEW] = pairing->partners[VS_NEW][partner.index].rank_count;
                ok &= !partner.guessed ||
                      vs_notes_append(&pair->notes, &pair->note_count,
                                      strdup("Several runs could have been paired here, and the "
                                             "latest was taken; --name tells them apart."));
            }
        }
    }
    runs[VS_BASE].count = runs[VS_NEW].count = 0;
    return ok;
}

static bool pair_up(comparer *comparing, vs_sides *sides)
{
    vs_run_list *runs = sides->runs;
    vs_comparison *comparison = comparing->comparison;
    comparison->unpaired = vs_zeroed(runs[VS_BASE].count + runs[VS_NEW].count, sizeof(vs_unpaired));
    vs_pairing pairing = {{&runs[VS_BASE], &runs[VS_NEW]}, sides->one_workload};
    bool ok = comparison->unpaired && VS_RESERVE(&comparing->pairs, runs[VS_BASE].count + 1) &&
              vs_pair_up(&pairing) && take_runs(comparing, runs, &pairing);
    vs_pairing_clear(&pairing);
    return ok;
}

static vs_status compare_sides(comparer *comparing, bool by_policy, vs_error *error)
{
    vs_sides sides = {0};
    vs_status status = (by_policy ? vs_sides_replay_policies : vs_sides_gather)(
        comparing->batch, comparing->comparison, &sides, error);
    if (status == VS_OK && !pair_up(comparing, &sides))
        status = vs_fail_no_memory(error);
    vs_run_list_clear(&sides.runs[VS_BASE]);
    vs_run_list_clear(&sides.runs[VS_NEW]);
    VS_TRY(status);
    return vs_for_each(&comparing->batch->workers, comparing->pairs.count, examine_pair, comparing,
                       error);
}

/* Two policies. Each trace is compared while it is in memory, and then let go. */

static void discard_pair(void *pair)
{
    clear_pair(pair);
    free(pair);
}

static vs_status compare_on_gpu(void *context, const vs_batch_item *item, void **result,
                                vs_error *error)
{
    const comparer *comparing = context;
    vs_pair *pair = calloc(1, sizeof *pair);
    vs_status status = pair ? VS_OK : vs_fail_no_memory(error);
    vs_batch_item named = *item;
    for (vs_pair_side side = 0; status == VS_OK && side < VS_SIDE_COUNT; side++) {
        named.options.policy = comparing->comparison->names[side];
        status = vs_batch_replay_item(comparing->batch, &named, &pair->runs[side], error);
    }
    if (status == VS_OK)
        status = examine(comparing, pair, item->trace, error);
    if (status == VS_OK)
        *result = pair;
    else if (pair)
        discard_pair(pair);
    return status;
}

static vs_status collect_pair(void *context, const vs_batch_item *item, void *result,
                              vs_error *error)
{
    (void)item;
    comparer *comparing = context;
    bool kept = VS_PUSH(&comparing->pairs, *(vs_pair *)result);
    if (!kept)
        clear_pair(result);
    free(result);
    return kept ? VS_OK : vs_fail_no_memory(error);
}

static vs_status keep_trace(void *context, size_t input, const vs_encoded_trace *trace,
                            vs_error *error)
{
    const comparer *comparing = context;
    return vs_archive_keep(comparing->comparison->archive, input, trace, error);
}

static vs_status compare_policies(comparer *comparing, bool keeps_traces, vs_error *error)
{
    const vs_batch *batch = comparing->batch;
    if (batch->policy_count)
        return vs_fail(error, VS_BAD_INPUT,
                       "-p cannot go with --base and --new, which name the policies");
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++)
        VS_TRY(
            vs_policy_check(comparing->comparison->names[side], &batch->replay.conditions, error));
    /* The worst rank of a job need not be the same under both. */
    for (size_t i = 0; i < batch->input_count; i++) {
        const vs_input *input = &batch->inputs[i];
        if (vs_input_is_folder(input) ||
            (batch->input_count > 1 && !input->trace && vs_rank_in(vs_input_name(input)) == 0))
            return compare_sides(comparing, true, error);
    }
    vs_batch_task task = {compare_on_gpu, collect_pair, discard_pair, comparing,
                          keeps_traces ? keep_trace : NULL};
    return vs_batch_run(batch, &task, error);
}

/* Both */

static vs_status check_options(const vs_batch *batch, const vs_compare_options *options,
                               vs_error *error)
{
    if (options->rule_count > VS_RULE_LIMIT)
        return vs_fail(error, VS_BAD_INPUT, "a gate can have at most %d rules", VS_RULE_LIMIT);
    if (options->base_policy && !options->new_policy)
        return vs_fail(error, VS_BAD_INPUT, "--base needs --new POLICY to compare it with");
    if (!options->new_policy && batch->input_count != VS_SIDE_COUNT)
        return vs_fail(error, VS_BAD_INPUT,
                       "compare takes two labels or files, BASE and NEW; or any number of files "
                       "with --base POLICY --new POLICY");
    return VS_OK;
}

static bool start(vs_comparison *comparison, const vs_batch *batch,
                  const vs_compare_options *options)
{
    const char *policies[] = {options->base_policy ? options->base_policy : VS_RECORDED,
                              options->new_policy};
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++)
        comparison->names[side] =
            strdup(options->new_policy ? policies[side] : vs_input_name(&batch->inputs[side]));
    for (; comparison->rule_count < options->rule_count; comparison->rule_count++)
        comparison->rules[comparison->rule_count] = options->rules[comparison->rule_count];
    comparison->archive = vs_archive_new(batch);
    return comparison->archive && comparison->names[VS_BASE] && comparison->names[VS_NEW];
}

vs_status vs_find_comparison(const vs_batch *batch, const vs_compare_options *options,
                             vs_comparison **comparison, vs_error *error)
{
    *comparison = NULL;
    VS_TRY(check_options(batch, options, error));
    comparer comparing = {batch, calloc(1, sizeof(vs_comparison))};
    vs_comparison *made = comparing.comparison;
    if (!made)
        return vs_fail_no_memory(error);
    vs_status status = start(made, batch, options) ? VS_OK : vs_fail_no_memory(error);
    if (status == VS_OK)
        status = options->new_policy ? compare_policies(&comparing, options->keeps_traces, error)
                                     : compare_sides(&comparing, false, error);
    made->pairs = comparing.pairs.items;
    made->pair_count = comparing.pairs.count;
    if (status == VS_OK && !vs_sum_up(made))
        status = vs_fail_no_memory(error);
    if (status == VS_OK)
        *comparison = made;
    else
        vs_comparison_free(made);
    return status;
}

void vs_comparison_free(vs_comparison *comparison)
{
    if (!comparison)
        return;
    for (size_t i = 0; i < comparison->pair_count; i++)
        clear_pair(&comparison->pairs[i]);
    for (size_t i = 0; i < comparison->unpaired_count; i++)
        vs_run_free(comparison->unpaired[i].run);
    vs_notes_free(comparison->notes, comparison->note_count);
    vs_archive_free(comparison->archive);
    free(comparison->names[VS_BASE]);
    free(comparison->names[VS_NEW]);
    free(comparison->pairs);
    free(comparison->worst_first);
    free(comparison->unpaired);
    free(comparison);
}
