/* A beam search. The first round tries single options, and each later one varies the best sets
 * so far. Effort follows promise: a later trial must first fit where the leader does, then gets a
 * quick search for its capacity, and only as a finalist gets the full one. */
#include "analyze/tune/state.h"
#include "base/arith.h"
#include "replay/pool.h"

enum {
    MOST_ROUNDS = 4,
    BEAM_WIDTH = 3,
    MOST_FINALS = 3
};

/* Trials that are measured side by side. */
typedef struct heat {
    vs_tune_state *state;
    vs_trial_list members;
    uint64_t bar;           /* the leader's capacity; 0 if every member is to be searched */
    uint64_t leader_digest; /* of its placements there */
} heat;

static vs_status take_figures(const vs_tune_state *state, vs_trial *trial, vs_error *error)
{
    uint64_t given = state->options->replay.conditions.capacity;
    vs_pass_result result;
    trial->min_capacity = vs_search_edge(&trial->search, VS_LOWEST_FIT);
    VS_TRY(vs_search_replay(&trial->search, trial->min_capacity, &result, error));
    trial->digest = result.digest;
    trial->effort = vs_effort_of(&result);
    if (given)
        VS_TRY(vs_search_replay(&trial->search, given, &result, error));
    trial->fits = !result.oom;
    if (trial->fits)
        trial->effort = vs_effort_of(&result);
    return VS_OK;
}

/* One that places every block as the leader does has an option that changes nothing. A failure may
 * be bad luck, so it earns a second try a little lower. */
static vs_status qualify(const heat *running, const vs_pass *pass, bool *qualifies, vs_error *error)
{
    vs_capacity_search bare = {.pass = *pass};
    vs_pass_result result;
    *qualifies = running->bar == 0;
    if (*qualifies)
        return VS_OK;
    VS_TRY(vs_search_replay(&bare, running->bar, &result, error));
    uint64_t lower = vs_round_down(running->bar - running->bar / VS_WORTHWHILE_SHARE, VS_FIT_STEP);
    if (result.oom && lower > running->state->floor)
        VS_TRY(vs_search_replay(&bare, lower, &result, error));
    *qualifies = !result.oom && result.digest != running->leader_digest;
    return VS_OK;
}

static vs_status open_search(const heat *running, size_t index, vs_error *error)
{
    const vs_tune_state *state = running->state;
    vs_pass pass = state->plan.pass;
    pass.policy = state->space.sets.items[index].policy;
    bool qualifies;
    VS_TRY(qualify(running, &pass, &qualifies, error));
    return qualifies
               ? vs_search_open(&state->trials.items[index].search, &pass, state->floor, error)
               : VS_OK;
}

static vs_status measure(void *context, size_t place, vs_error *error)
{
    const heat *running = context;
    const vs_tune_state *state = running->state;
    size_t index = running->members.items[place];
    vs_trial *trial = &state->trials.items[index];
    vs_capacity_search *search = &trial->search;
    if (!trial->is_finalist)
        VS_TRY(open_search(running, index, error));
    if (!search->finishes)
        return VS_OK;
    uint64_t budget = trial->is_finalist ? VS_BUDGET_LOWEST_FIT : VS_BUDGET_QUICK;
    VS_TRY(vs_search_continue(search, VS_LOWEST_FIT, budget, error));
    VS_TRY(take_figures(state, trial, error));

    /* It may fit in the given capacity although the search missed that range. */
    uint64_t given = state->options->replay.conditions.capacity;
    if (!trial->fits || given == 0 || given >= trial->min_capacity)
        return VS_OK;
    VS_TRY(vs_search_probe(search, given, error));
    VS_TRY(vs_search_continue(search, VS_LOWEST_FIT, VS_BUDGET_EDGE_ONLY, error));
    return take_figures(state, trial, error);
}

/* One bar for the whole state. Its total grows with each heat, and more may follow. */
static void report_progress(void *context, size_t done, size_t total)
{
    const heat *running = context;
    const vs_workers *workers = &running->state->options->workers;
    size_t before = running->state->measurements;
    workers->progress(workers->context, before + done, before + total + 1);
}

/* Clears the heat. `gathered` is false if the host ran out of memory for its members. */
static vs_status run_heat(heat *running, bool gathered)
{
    vs_tune_state *state = running->state;
    const vs_workers *given = &state->options->workers;
    vs_workers workers = {given->threads, given->progress ? report_progress : NULL, running};
    vs_status status =
        gathered ? vs_for_each(&workers, running->members.count, measure, running, state->error)
                 : vs_fail_no_memory(state->error);
    state->measurements += running->members.count;
    free(running->members.items);
    return status;
}

/* `leader` is NULL in the first round. */
static vs_status enter_new_sets(vs_tune_state *state, const vs_trial *leader)
{
    const vs_search_space *space = &state->space;
    heat running = {.state = state,
                    .bar = leader ? leader->min_capacity : 0,
                    .leader_digest = leader ? leader->digest : 0};
    bool ok = true;
    for (size_t index = state->trials.count; ok && index < space->sets.count; index++) {
        const vs_setting_set *set = &space->sets.items[index];
        vs_trial trial = {.complexity = vs_space_complexity(space, set),
                          .is_allowed = vs_space_allows(space, set)};
        ok = VS_PUSH(&state->trials, trial) && VS_PUSH(&running.members, index);
    }
    return run_heat(&running, ok);
}

/* The beam holds the best set for each of a few sets of options, not neighbours of one. */
static vs_status vary_the_best(vs_tune_state *state, const vs_trial_list *ranking)
{
    uint64_t sets_taken = 1; /* a bit for each set of options; the defaults were varied first */
    size_t width = 0;
    VS_EACH (index, ranking) {
        uint64_t set = UINT64_C(1) << vs_set_options(&state->space.sets.items[*index]);
        if (sets_taken & set || width++ >= BEAM_WIDTH)
            continue;
        sets_taken |= set;
        VS_TRY(vs_space_vary(&state->space, *index, state->error));
    }
    return VS_OK;
}

/* Holds another round, unless the last one gained too little on `*best`, which it updates. */
static vs_status widen(vs_tune_state *state, uint64_t *best)
{
    vs_trial_list ranking = {0};
    vs_status status =
        vs_rank_trials(state, false, &ranking) ? VS_OK : vs_fail_no_memory(state->error);
    if (status == VS_OK && ranking.count > 0) {
        const vs_trial *leader = &state->trials.items[ranking.items[0]];
        uint64_t before = *best;
        *best = leader->min_capacity;
        if (*best + *best / VS_WORTHWHILE_SHARE < before)
            status = vary_the_best(state, &ranking);
        if (status == VS_OK)
            status = enter_new_sets(state, leader);
    }
    free(ranking.items);
    return status;
}

/* A full search can only lower a capacity, which may bring another trial onto the shortlist. */
static vs_status hold_finals(vs_tune_state *state)
{
    for (int round = 0; round < MOST_FINALS; round++) {
        heat running = {state};
        bool ok = vs_draw_shortlist(state, false);
        VS_EACH (index, &state->shortlist) {
            vs_trial *trial = &state->trials.items[*index];
            ok = ok && (trial->is_finalist || VS_PUSH(&running.members, *index));
            trial->is_finalist = true;
        }
        VS_TRY(run_heat(&running, ok));
    }
    return vs_draw_shortlist(state, true) ? VS_OK : vs_fail_no_memory(state->error);
}

vs_status vs_search_settings(vs_tune_state *state)
{
    uint64_t best = UINT64_MAX;
    VS_TRY(enter_new_sets(state, NULL));
    for (int round = 1; round < MOST_ROUNDS; round++)
        VS_TRY(widen(state, &best));
    return hold_finals(state);
}
