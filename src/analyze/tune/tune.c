#include "analyze/demand.h"
#include "analyze/tune/contest.h"
#include "base/run.h"
#include "base/text.h"

static vs_status accepts(const char *release, const vs_choice *choice, bool *accepted,
                         vs_error *error)
{
    char canonical[VS_SETTINGS_LENGTH];
    vs_status status =
        choice->table.canonicalize(release, choice->settings, canonical, sizeof canonical, error);
    *accepted = status == VS_OK;
    return status == VS_BAD_INPUT ? VS_OK : status;
}

/* A snapshot only bounds its release, and PyTorch refuses to start with an option that it lacks. */
static vs_status find_oldest_release(const vs_contest *contest, const vs_choice *choice,
                                     vs_candidate *candidate)
{
    const char *policy = contest->options->replay.policy;
    const char *oldest = vs_trace_property(contest->plan.pass.trace, VS_PROPERTY_OLDEST_VERSION);
    bool accepted = candidate->is_current || (policy && strchr(policy, '@'));
    bool was_refused = false;
    vs_release release;
    for (size_t i = 0; !accepted && choice->table.release(i, &release); i++) {
        if (vs_compare_versions(release.name, oldest) < 0)
            continue;
        VS_TRY(accepts(release.name, choice, &accepted, contest->error));
        if (accepted && was_refused)
            vs_copy_text(candidate->oldest_release, sizeof candidate->oldest_release, release.name);
        was_refused = true;
    }
    return VS_OK;
}

static vs_status describe(const vs_contest *contest, size_t index, vs_candidate *candidate)
{
    const vs_entrant *entrant = &contest->entrants.items[index];
    const vs_recipe *recipe = &contest->menu.recipes.items[index];
    *candidate = (vs_candidate){
        .policy = strdup(recipe->choice->name),
        .conf = strdup(recipe->choice->settings),
        .is_current = index == VS_CURRENT,
        .finishes = entrant->chart.finishes,
        .min_capacity = entrant->min_capacity,
        .peak_reserved = entrant->chart.peak_reserved,
        .fits = entrant->fits,
        .effort = entrant->effort,
        .needs_limit = recipe->values[VS_KNOB_COLLECTION] && contest->plan.pass.limit,
    };
    vs_pass_result result;
    VS_TRY(vs_chart_replay(&entrant->chart, entrant->min_capacity, &result, contest->error));
    if (!candidate->policy || !candidate->conf ||
        !vs_assess_chart(&entrant->chart, &result, &candidate->fidelity, &candidate->notes,
                         &candidate->note_count))
        return vs_fail_no_memory(contest->error);
    return find_oldest_release(contest, recipe->choice, candidate);
}

static vs_status publish(vs_contest *contest, vs_tuning *tuning)
{
    const vs_conditions *given = &contest->options->replay.conditions;
    *tuning = (vs_tuning){.gpu = contest->plan.pass.gpu->number,
                          .capacity = given->capacity,
                          .limit = given->limit,
                          .floor = contest->floor,
                          .settings_tried = contest->entrants.count,
                          .candidates = calloc(contest->shortlist.count, sizeof(vs_candidate))};
    vs_copy_text(tuning->release, sizeof tuning->release, contest->menu.release);
    if (!tuning->candidates)
        return vs_fail_no_memory(contest->error);
    VS_EACH (index, &contest->shortlist)
        VS_TRY(describe(contest, *index, &tuning->candidates[tuning->candidate_count++]));

    vs_safety safety;
    VS_TRY(vs_find_safety(&contest->entrants.items[contest->shortlist.items[0]].chart,
                          VS_BUDGET_HIGHEST_FAILURE, vs_round_down(given->capacity, VS_FIT_STEP),
                          &safety, contest->error));
    tuning->candidates[0].safe_capacity = safety.capacity;
    return VS_OK;
}

static vs_status tune(const vs_trace *trace, vs_contest *contest, vs_tuning *tuning)
{
    const vs_plan *plan = &contest->plan;
    VS_TRY(vs_subject_open(trace, &contest->options->replay, &contest->plan, contest->error));
    if (!vs_is_bundled_torch(plan->choice))
        return vs_fail(contest->error, VS_BAD_INPUT,
                       "tune searches the options of PyTorch's native allocator, and %s %s; give "
                       "-p torch to tune that one, or compare others with `vramsim fit`",
                       plan->recorded ? "the trace was recorded with" : "the policy is",
                       plan->choice->name);
    contest->floor = vs_demand_floor(plan->pass.gpu).bytes;
    VS_TRY(vs_menu_open(&contest->menu, &plan->pass, contest->options->without, contest->error));
    VS_TRY(vs_hold_contest(contest));
    return publish(contest, tuning);
}

vs_status vs_tune(const vs_trace *trace, const vs_tune_options *options, vs_tuning **tuning,
                  vs_error *error)
{
    *tuning = calloc(1, sizeof **tuning);
    if (!*tuning)
        return vs_fail_no_memory(error);
    vs_contest contest = {.options = options, .error = error};
    vs_status status = tune(trace, &contest, *tuning);
    VS_EACH (entrant, &contest.entrants)
        vs_chart_close(&entrant->chart);
    free(contest.entrants.items);
    free(contest.shortlist.items);
    vs_menu_close(&contest.menu);
    vs_plan_close(&contest.plan);
    if (status != VS_OK) {
        vs_tuning_free(*tuning);
        *tuning = NULL;
    }
    return status;
}

void vs_tuning_free(vs_tuning *tuning)
{
    if (!tuning)
        return;
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        vs_candidate *candidate = &tuning->candidates[i];
        vs_notes_free(candidate->notes, candidate->note_count);
        free(candidate->policy);
        free(candidate->conf);
    }
    free(tuning->candidates);
    free(tuning);
}
