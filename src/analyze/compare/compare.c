/* A comparison from start to end: pairing, verdicts, causes, and the memory that holds them. */
#include "analyze/compare/inquest.h"
#include "analyze/compare/judge.h"
#include "analyze/compare/pairing.h"
#include "model/run.h"
#include "program/sites.h"
#include "replay/pool.h"

typedef struct hearing {
    vs_comparison *comparison;
    const vs_compare_options *options;
    bool *guessed; /* for each pair */
} hearing;

static vs_status examine(const hearing *shared, size_t index, vs_inquest *inquest)
{
    const vs_pair *pair = inquest->pair;
    VS_TRY(vs_judge_on_equal_terms(shared->comparison, inquest));
    if (shared->guessed[index])
        VS_TRY(vs_inquest_note(inquest, "Several runs could have been paired here, and the latest "
                                        "was taken; --name tells them apart."));
    if (pair->runs[VS_BASE]->spec.model_version != pair->runs[VS_NEW]->spec.model_version)
        VS_TRY(vs_inquest_note(inquest, "The runs come from different versions of the model, which "
                                        "may itself be the cause; replay the older trace again."));
    return vs_find_cause(inquest);
}

static vs_status examine_pair(void *context, size_t index, vs_error *error)
{
    const hearing *shared = context;
    vs_inquest inquest = {
        .pair = &shared->comparison->pairs[index], .options = shared->options, .error = error};
    vs_status status = examine(shared, index, &inquest);
    vs_inquest_close(&inquest);
    return status;
}

/* Moves every run into the comparison, which has room for them. */
static void take_runs(hearing *shared, vs_run_list runs[VS_SIDE_COUNT], const vs_pairing *pairing)
{
    vs_comparison *comparison = shared->comparison;
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++) {
        for (size_t i = 0; i < runs[side].count; i++) {
            vs_partner partner = pairing->partners[side][i];
            if (partner.index == VS_NO_PARTNER) {
                vs_unpaired *lone = &comparison->unpaired[comparison->unpaired_count++];
                *lone = (vs_unpaired){runs[side].items[i], side, partner.superseded};
                vs_judge_unpaired(comparison, lone);
            } else if (side == VS_BASE) {
                shared->guessed[comparison->pair_count] = partner.guessed;
                comparison->pairs[comparison->pair_count++] =
                    (vs_pair){{runs[VS_BASE].items[i], runs[VS_NEW].items[partner.index]}};
            }
        }
    }
    runs[VS_BASE].count = runs[VS_NEW].count = 0;
}

static bool set_out(hearing *shared, vs_run_list runs[VS_SIDE_COUNT])
{
    vs_comparison *comparison = shared->comparison;
    const vs_compare_options *options = shared->options;
    shared->guessed = vs_zeroed(runs[VS_BASE].count, sizeof(bool));
    comparison->pairs = vs_zeroed(runs[VS_BASE].count, sizeof(vs_pair));
    comparison->unpaired = vs_zeroed(runs[VS_BASE].count + runs[VS_NEW].count, sizeof(vs_unpaired));
    comparison->rules = vs_zeroed(options->rule_count, sizeof(vs_rule));
    if (!shared->guessed || !comparison->pairs || !comparison->unpaired || !comparison->rules)
        return false;
    for (; comparison->rule_count < options->rule_count; comparison->rule_count++)
        comparison->rules[comparison->rule_count] = options->rules[comparison->rule_count];

    vs_pairing pairing = {{&runs[VS_BASE], &runs[VS_NEW]}, options->one_workload};
    bool paired = vs_pair_up(&pairing);
    if (paired)
        take_runs(shared, runs, &pairing);
    vs_pairing_clear(&pairing);
    return paired;
}

static vs_status hear(hearing *shared, vs_run_list runs[VS_SIDE_COUNT], vs_error *error)
{
    if (shared->options->rule_count > VS_RULE_LIMIT)
        return vs_fail(error, VS_BAD_INPUT, "a gate can have at most %d rules", VS_RULE_LIMIT);
    if (!shared->comparison || !set_out(shared, runs))
        return vs_fail_no_memory(error);
    VS_TRY(vs_for_each(&shared->options->workers, shared->comparison->pair_count, examine_pair,
                       shared, error));
    return vs_sum_up(shared->comparison) ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_compare_runs(vs_run_list runs[VS_SIDE_COUNT], const vs_compare_options *options,
                          vs_comparison **comparison, vs_error *error)
{
    hearing shared = {calloc(1, sizeof(vs_comparison)), options};
    vs_status status = hear(&shared, runs, error);
    free(shared.guessed);
    vs_run_list_clear(&runs[VS_BASE]);
    vs_run_list_clear(&runs[VS_NEW]);
    *comparison = status == VS_OK ? shared.comparison : NULL;
    if (status != VS_OK)
        vs_comparison_free(shared.comparison);
    return status;
}

static void move_all(vs_comparison *to, vs_comparison *from)
{
    for (size_t i = 0; i < from->pair_count; i++)
        to->pairs[to->pair_count++] = from->pairs[i];
    for (size_t i = 0; i < from->unpaired_count; i++)
        to->unpaired[to->unpaired_count++] = from->unpaired[i];
    from->pair_count = from->unpaired_count = 0;
}

vs_status vs_comparison_join(vs_comparison *comparison, vs_comparison *const *more, size_t count,
                             vs_error *error)
{
    size_t pair_count = comparison->pair_count;
    size_t unpaired_count = comparison->unpaired_count;
    for (size_t i = 0; i < count; i++) {
        pair_count += more[i] ? more[i]->pair_count : 0;
        unpaired_count += more[i] ? more[i]->unpaired_count : 0;
    }
    vs_pair *pairs = reallocarray(comparison->pairs, pair_count + 1, sizeof *pairs);
    comparison->pairs = pairs ? pairs : comparison->pairs;
    vs_unpaired *unpaired =
        reallocarray(comparison->unpaired, unpaired_count + 1, sizeof *unpaired);
    comparison->unpaired = unpaired ? unpaired : comparison->unpaired;
    for (size_t i = 0; pairs && unpaired && i < count; i++) {
        if (more[i])
            move_all(comparison, more[i]);
    }
    return vs_sum_up(comparison) && pairs && unpaired ? VS_OK : vs_fail_no_memory(error);
}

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

void vs_comparison_free(vs_comparison *comparison)
{
    if (!comparison)
        return;
    for (size_t i = 0; i < comparison->pair_count; i++)
        clear_pair(&comparison->pairs[i]);
    for (size_t i = 0; i < comparison->unpaired_count; i++)
        vs_run_free(comparison->unpaired[i].run);
    free(comparison->pairs);
    free(comparison->worst_first);
    free(comparison->unpaired);
    free(comparison->rules);
    free(comparison);
}
