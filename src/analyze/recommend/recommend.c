/* A beam search. The first rounds try single options, and each later one varies the best sets so
 * far. Effort follows promise: a set must first fit in a capacity that could rival the leader's,
 * then gets a quick search for its own, and only as a finalist gets the full one. */
#include "analyze/recommend/recommend.h"

#include "analyze/recommend/peers.h"
#include "base/arith.h"
#include "base/text.h"
#include "replay/pool.h"

enum {
    USUAL_SETS = 3, /* the current settings, the defaults and the likeliest cure come first */
    MOST_VARIATIONS = 3,
    BEAM_WIDTH = 3,
    MOST_FINALS = 3,
    SECOND_TRY_SHARE = 100,
    LONG_TRACE = 200000 /* events, from which a set gets only one try */
};

/* Trials that are measured side by side. */
typedef struct trial_round {
    vs_recommender *recommender;
    size_t first;          /* the trials from this one on, */
    const size_t *indexes; /* unless they are listed here */
    vs_standing leader;    /* its need is 0 if every trial is to be searched */
} trial_round;

/* One trial */

/* Fitting is not monotonic, so a failure earns a try a little lower, and one much lower. */
static vs_status qualify(const trial_round *round, const vs_pass *pass, unsigned options,
                         bool *qualifies, vs_error *error)
{
    const vs_setup *setup = &round->recommender->setup;
    vs_capacity_search bare = {.pass = *pass};
    *qualifies = vs_setup_claims(setup, pass->policy).fails;
    if (!*qualifies || !round->leader.need)
        return VS_OK;
    uint64_t bar = vs_need_to_rival(&round->leader, options);
    const uint64_t tries[] = {bar, bar - bar / SECOND_TRY_SHARE,
                              bar / 2 + setup->forecast.floor / 2};
    size_t count = pass->gpu->events.count < LONG_TRACE ? VS_COUNT_OF(tries) : 1;
    vs_pass_result result = {.oom = true};
    for (size_t i = 0; i < count && result.oom; i++) {
        if (tries[i] >= vs_max(setup->forecast.floor, VS_FIT_STEP))
            VS_TRY(vs_search_replay(&bare, vs_round_down(tries[i], VS_FIT_STEP), &result, error));
    }
    *qualifies = !result.oom;
    return VS_OK;
}

/* With the recorded cache only the peak is known, so then the peaks are compared. */
static vs_standing standing_of(const vs_recommender *recommender, size_t index)
{
    const vs_trial *trial = &recommender->trials.items[index];
    const vs_setting_set *set = &recommender->space.sets.items[index];
    uint64_t peak = recommender->keeps_cache ? trial->metrics.peak_reserved : trial->unlimited_peak;
    uint64_t need = recommender->keeps_cache ? peak : trial->min_capacity;
    return (vs_standing){trial->gets_through, vs_space_complexity(&recommender->space, set),
                         vs_space_allows(&recommender->space, set) ? need : 0, peak, trial->effort};
}

static vs_status measure(void *context, size_t place, vs_error *error)
{
    const trial_round *round = context;
    const vs_recommender *recommender = round->recommender;
    size_t index = round->indexes ? round->indexes[place] : round->first + place;
    vs_trial *trial = &recommender->trials.items[index];
    if (!round->indexes) {
        if (trial->search.pass.policy)
            return VS_OK;
        const vs_setting_set *set = &recommender->space.sets.items[index];
        vs_pass pass =
            vs_trial_pass(recommender, index ? set->policy : recommender->setup.pass.policy);
        bool qualifies;
        VS_TRY(qualify(round, &pass, vs_space_complexity(&recommender->space, set), &qualifies,
                       error));
        if (!qualifies && index != VS_CURRENT)
            return VS_OK;
        VS_TRY(vs_start_trial(recommender, pass, index == VS_CURRENT && recommender->keeps_cache,
                              trial, error));
    }
    VS_TRY(vs_search_trial(recommender, trial,
                           round->indexes ? VS_BUDGET_LOWEST_FIT : VS_BUDGET_QUICK, error));
    recommender->standings.items[index] = standing_of(recommender, index);
    return VS_OK;
}

/* Rounds */

/* One bar for the whole search. Its total grows with each round, and more may follow. */
static void report_progress(void *context, size_t done, size_t total)
{
    const vs_recommender *recommender = context;
    size_t before = recommender->tasks_done;
    recommender->workers->progress(recommender->workers->context, before + done,
                                   before + total + 1);
}

static vs_status run_round(trial_round *round, size_t count, vs_error *error)
{
    vs_recommender *recommender = round->recommender;
    vs_workers workers = *recommender->workers;
    workers.progress = workers.progress ? report_progress : NULL;
    workers.context = recommender;
    VS_TRY(vs_for_each(&workers, count, measure, round, error));
    recommender->tasks_done += count;
    return VS_OK;
}

/* The next in rank after trial `previous`, or the first after SIZE_MAX; SIZE_MAX at the end. */
static size_t next_in_rank(const vs_recommender *recommender, size_t previous)
{
    const vs_standing *all = recommender->standings.items;
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < recommender->standings.count; i++) {
        bool follows = previous == SIZE_MAX || vs_ranks_before(&all[previous], &all[i]) ||
                       (i > previous && !vs_ranks_before(&all[i], &all[previous]));
        if (all[i].need && follows && (best == SIZE_MAX || vs_ranks_before(&all[i], &all[best])))
            best = i;
    }
    return best;
}

static vs_standing leader_of(const vs_recommender *recommender)
{
    size_t leader = next_in_rank(recommender, SIZE_MAX);
    return leader == SIZE_MAX ? (vs_standing){0} : recommender->standings.items[leader];
}

/* Tries the sets before `end` that have no trial yet. */
static vs_status try_sets(vs_recommender *recommender, size_t end, vs_error *error)
{
    trial_round round = {recommender, recommender->trials.count, NULL, leader_of(recommender)};
    while (recommender->trials.count < end) {
        if (!VS_PUSH(&recommender->standings, (vs_standing){0}) ||
            !VS_PUSH(&recommender->trials, (vs_trial){0}))
            return vs_fail_no_memory(error);
    }
    return run_round(&round, end - round.first, error);
}

/* The beam holds the best set for each of a few choices of options, not neighbours of one. */
static vs_status vary_the_best(vs_recommender *recommender, vs_error *error)
{
    uint64_t taken = 1; /* a bit for each choice of options; the defaults were varied first */
    size_t width = 0;
    for (size_t i = SIZE_MAX;
         width < BEAM_WIDTH && (i = next_in_rank(recommender, i)) != SIZE_MAX;) {
        uint64_t options = UINT64_C(1) << vs_set_options(&recommender->space.sets.items[i]);
        if (taken & options)
            continue;
        taken |= options;
        width++;
        VS_TRY(vs_space_vary(&recommender->space, i, error));
    }
    return try_sets(recommender, recommender->space.sets.count, error);
}

/* The choice */

static bool offers_more(const vs_standing *own, const vs_standing *other)
{
    bool is_smaller = own->fits != other->fits ? own->fits : own->need < other->need;
    return !other->need || is_smaller || (own->fits == other->fits && vs_is_cheaper(own, other));
}

static bool is_worth_showing(const vs_recommender *recommender, size_t index)
{
    const vs_standing *all = recommender->standings.items;
    const vs_setting_set *sets = recommender->space.sets.items;
    bool worth = index != VS_CURRENT && offers_more(&all[index], &all[VS_CURRENT]);
    for (size_t i = 0; i < recommender->shown_count; i++) {
        size_t shown = recommender->shown[i];
        worth &=
            offers_more(&all[index], &all[shown]) &&
            (shown == VS_CURRENT || vs_set_options(&sets[index]) != vs_set_options(&sets[shown]));
    }
    return worth;
}

static void choose_shown(vs_recommender *recommender)
{
    size_t chosen = vs_choose(recommender->standings.items, recommender->standings.count,
                              recommender->setup.capacity);
    recommender->shown[0] = chosen;
    recommender->shown_count = 1;
    for (size_t i = SIZE_MAX; recommender->shown_count + 1 < VS_MOST_SHOWN &&
                              (i = next_in_rank(recommender, i)) != SIZE_MAX;) {
        if (is_worth_showing(recommender, i))
            recommender->shown[recommender->shown_count++] = i;
    }
    if (chosen != VS_CURRENT)
        recommender->shown[recommender->shown_count++] = VS_CURRENT;
}

/* A full search can only lower a capacity, which may bring another trial among those shown. */
static vs_status hold_finals(vs_recommender *recommender, vs_error *error)
{
    for (int final = 0; final < MOST_FINALS; final++) {
        size_t finalists[VS_MOST_SHOWN];
        size_t count = 0;
        choose_shown(recommender);
        for (size_t i = 0; i < recommender->shown_count; i++) {
            vs_trial *trial = &recommender->trials.items[recommender->shown[i]];
            if (!trial->is_finalist)
                finalists[count++] = recommender->shown[i];
            trial->is_finalist = true;
        }
        VS_TRY(run_round(&(trial_round){recommender, .indexes = finalists}, count, error));
    }
    return VS_OK;
}

/* Chooses among the trials that were seen through. */
static void close_finals(vs_recommender *recommender)
{
    bool is_for_job = recommender->trials.items[VS_CURRENT].is_for_job;
    for (size_t i = 0; i < recommender->trials.count; i++) {
        const vs_trial *trial = &recommender->trials.items[i];
        recommender->standings.items[i].need *= is_for_job ? trial->is_for_job : trial->is_finalist;
    }
    choose_shown(recommender);
}

/* The other ranks */

/* Takes the trials shown, and the usual ones, to the peers; each only once. */
static vs_status judge_for_job(vs_recommender *recommender, vs_error *error)
{
    size_t indexes[USUAL_SETS + VS_MOST_SHOWN];
    vs_proposal proposals[VS_COUNT_OF(indexes)];
    size_t count = 0;
    for (size_t i = 0; i < USUAL_SETS + recommender->shown_count; i++) {
        size_t index = i < USUAL_SETS ? i : recommender->shown[i - USUAL_SETS];
        if (index >= recommender->trials.count)
            continue;
        vs_trial *trial = &recommender->trials.items[index];
        if (trial->is_for_job || !trial->search.pass.policy)
            continue;
        trial->is_for_job = true;
        proposals[count] =
            (vs_proposal){index == VS_CURRENT ? NULL : trial->search.pass.policy, 0, trial};
        indexes[count++] = index;
    }
    VS_TRY(run_round(&(trial_round){recommender, .indexes = indexes}, count, error));
    VS_TRY(vs_try_on_peers(recommender, proposals, count, error));
    for (size_t i = 0; i < count; i++)
        recommender->standings.items[indexes[i]] = standing_of(recommender, indexes[i]);
    return VS_OK;
}

/* Sets that could not rival the leader on this rank may rival the best that is known for the job.
 */
static vs_status reopen_search(vs_recommender *recommender, vs_error *error)
{
    trial_round round = {recommender};
    for (size_t i = 0; i < recommender->trials.count; i++) {
        const vs_standing *own = &recommender->standings.items[i];
        if (recommender->trials.items[i].is_for_job && vs_ranks_before(own, &round.leader))
            round.leader = *own;
    }
    return run_round(&round, recommender->trials.count, error);
}

/* Another rank can only make a set worse, so the search ends once the choice has been on all. */
static vs_status hold_job_finals(vs_recommender *recommender, vs_error *error)
{
    choose_shown(recommender);
    if (recommender->peers->only_for_a_change && recommender->shown[0] == VS_CURRENT)
        return VS_OK;
    for (int final = 0; final < MOST_FINALS; final++) {
        const vs_standing *choice = &recommender->standings.items[recommender->shown[0]];
        vs_standing before = *choice;
        VS_TRY(judge_for_job(recommender, error));
        if (vs_ranks_before(&before, choice))
            VS_TRY(reopen_search(recommender, error));
        choose_shown(recommender);
        if (recommender->trials.items[recommender->shown[0]].is_for_job)
            break;
    }
    return VS_OK;
}

/* A snapshot only bounds its release, and PyTorch refuses to start with an option that it lacks. */
vs_status vs_find_oldest_release(const vs_recommender *recommender, size_t index,
                                 const char **oldest, vs_error *error)
{
    const vs_loaded_policy *policy = recommender->space.sets.items[index].policy;
    bool was_refused = false;
    vs_release release;
    for (size_t i = 0; index != VS_CURRENT && policy->table.release(i, &release); i++) {
        if (vs_compare_versions(release.name, recommender->setup.oldest_release) < 0)
            continue;
        char canonical[VS_SETTINGS_LENGTH];
        vs_status status = policy->table.canonicalize(release.name, policy->settings, canonical,
                                                      sizeof canonical, error);
        if (status == VS_OK && was_refused)
            *oldest = release.name;
        if (status != VS_BAD_INPUT)
            return status;
        was_refused = true;
    }
    return VS_OK;
}

vs_status vs_recommend(vs_recommender *recommender, const vs_trace *trace,
                       const vs_forecast *forecast, const vs_replay_options *options,
                       const char *without, const vs_peers *peers, const vs_workers *workers,
                       vs_error *error)
{
    VS_TRY(vs_recommender_open(recommender, trace, forecast, options, error));
    recommender->peers = peers;
    recommender->workers = workers;
    vs_search_space *space = &recommender->space;
    VS_TRY(vs_space_open(space, &recommender->setup.pass, &recommender->terms, without, error));
    VS_TRY(try_sets(recommender, vs_min(space->sets.count, USUAL_SETS), error));
    VS_TRY(try_sets(recommender, space->sets.count, error));
    vs_standing before = {0};
    for (int round = 0; round < MOST_VARIATIONS; round++) {
        vs_standing leader = leader_of(recommender);
        if (!vs_ranks_before(&leader, &before))
            break;
        before = leader;
        VS_TRY(vary_the_best(recommender, error));
    }
    VS_TRY(hold_finals(recommender, error));
    if (peers)
        VS_TRY(hold_job_finals(recommender, error));
    close_finals(recommender);
    size_t chosen = recommender->shown[0];
    const vs_loaded_policy *policy = recommender->trials.items[chosen].search.pass.policy;
    recommender->terms.doubt = vs_setup_doubt(&recommender->setup, policy);
    return vs_find_oldest_release(recommender, chosen, &recommender->terms.oldest_release, error);
}
