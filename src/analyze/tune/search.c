/* A beam search. The first round tries single options, and each later one varies the best recipes
 * so far. Effort follows promise: a later entrant must first fit where the leader does, then gets a
 * quick search for its capacity, and only as a finalist gets the full one. */
#include "analyze/tune/contest.h"
#include "base/arith.h"
#include "replay/pool.h"

enum {
    MOST_ROUNDS = 4,
    BEAM_WIDTH = 3,
    MOST_FINALS = 3
};

/* Entrants that are measured side by side. */
typedef struct heat {
    vs_contest *contest;
    vs_entrant_list members;
    uint64_t bar;           /* the leader's capacity; 0 if every member is to be searched */
    uint64_t leader_digest; /* of its placements there */
} heat;

static vs_status take_figures(const vs_contest *contest, vs_entrant *entrant, vs_error *error)
{
    uint64_t given = contest->options->replay.conditions.capacity;
    vs_pass_result result;
    entrant->min_capacity = vs_chart_edge(&entrant->chart, VS_LOWEST_FIT);
    VS_TRY(vs_chart_replay(&entrant->chart, entrant->min_capacity, &result, error));
    entrant->digest = result.digest;
    entrant->effort = vs_effort_of(&result);
    if (given)
        VS_TRY(vs_chart_replay(&entrant->chart, given, &result, error));
    entrant->fits = !result.oom;
    if (entrant->fits)
        entrant->effort = vs_effort_of(&result);
    return VS_OK;
}

/* One that places every block as the leader does has an option that changes nothing. A failure may
 * be bad luck, so it earns a second try a little lower. */
static vs_status qualify(const heat *running, const vs_pass *pass, bool *qualifies, vs_error *error)
{
    vs_chart bare = {.pass = *pass};
    vs_pass_result result;
    *qualifies = running->bar == 0;
    if (*qualifies)
        return VS_OK;
    VS_TRY(vs_chart_replay(&bare, running->bar, &result, error));
    uint64_t lower = vs_round_down(running->bar - running->bar / VS_WORTHWHILE_SHARE, VS_FIT_STEP);
    if (result.oom && lower > running->contest->floor)
        VS_TRY(vs_chart_replay(&bare, lower, &result, error));
    *qualifies = !result.oom && result.digest != running->leader_digest;
    return VS_OK;
}

static vs_status open_chart(const heat *running, size_t index, vs_error *error)
{
    const vs_contest *contest = running->contest;
    vs_pass pass = contest->plan.pass;
    pass.choice = contest->menu.recipes.items[index].choice;
    bool qualifies;
    VS_TRY(qualify(running, &pass, &qualifies, error));
    return qualifies
               ? vs_chart_open(&contest->entrants.items[index].chart, &pass, contest->floor, error)
               : VS_OK;
}

static vs_status measure(void *context, size_t place, vs_error *error)
{
    const heat *running = context;
    const vs_contest *contest = running->contest;
    size_t index = running->members.items[place];
    vs_entrant *entrant = &contest->entrants.items[index];
    vs_chart *chart = &entrant->chart;
    if (!entrant->is_finalist)
        VS_TRY(open_chart(running, index, error));
    if (!chart->finishes)
        return VS_OK;
    uint64_t budget = entrant->is_finalist ? VS_BUDGET_LOWEST_FIT : VS_BUDGET_QUICK;
    VS_TRY(vs_chart_search(chart, VS_LOWEST_FIT, budget, error));
    VS_TRY(take_figures(contest, entrant, error));

    /* It may fit in the given capacity although the search missed that stretch. */
    uint64_t given = contest->options->replay.conditions.capacity;
    if (!entrant->fits || given == 0 || given >= entrant->min_capacity)
        return VS_OK;
    VS_TRY(vs_chart_probe(chart, given, error));
    VS_TRY(vs_chart_search(chart, VS_LOWEST_FIT, VS_BUDGET_EDGE_ONLY, error));
    return take_figures(contest, entrant, error);
}

/* One bar for the whole contest. Its total grows with each heat, and more may follow. */
static void report_progress(void *context, size_t done, size_t total)
{
    const heat *running = context;
    const vs_workers *workers = &running->contest->options->workers;
    size_t before = running->contest->measurements;
    workers->progress(workers->context, before + done, before + total + 1);
}

/* Clears the heat. `gathered` is false if the host ran out of memory for its members. */
static vs_status run_heat(heat *running, bool gathered)
{
    vs_contest *contest = running->contest;
    const vs_workers *given = &contest->options->workers;
    vs_workers workers = {given->threads, given->progress ? report_progress : NULL, running};
    vs_status status =
        gathered ? vs_for_each(&workers, running->members.count, measure, running, contest->error)
                 : vs_fail_no_memory(contest->error);
    contest->measurements += running->members.count;
    free(running->members.items);
    return status;
}

/* `leader` is NULL in the first round. */
static vs_status enter_new_recipes(vs_contest *contest, const vs_entrant *leader)
{
    const vs_menu *menu = &contest->menu;
    heat running = {.contest = contest,
                    .bar = leader ? leader->min_capacity : 0,
                    .leader_digest = leader ? leader->digest : 0};
    bool ok = true;
    for (size_t index = contest->entrants.count; ok && index < menu->recipes.count; index++) {
        const vs_recipe *recipe = &menu->recipes.items[index];
        vs_entrant entrant = {.complexity = vs_menu_complexity(menu, recipe),
                              .is_allowed = vs_menu_allows(menu, recipe)};
        ok = VS_PUSH(&contest->entrants, entrant) && VS_PUSH(&running.members, index);
    }
    return run_heat(&running, ok);
}

/* The beam holds the best recipe for each of a few sets of options, not neighbours of one. */
static vs_status vary_the_best(vs_contest *contest, const vs_entrant_list *ranking)
{
    uint64_t sets_taken = 1; /* a bit for each set of knobs; the defaults were varied first */
    size_t width = 0;
    VS_EACH (index, ranking) {
        uint64_t set = UINT64_C(1) << vs_recipe_knobs(&contest->menu.recipes.items[*index]);
        if (sets_taken & set || width++ >= BEAM_WIDTH)
            continue;
        sets_taken |= set;
        VS_TRY(vs_menu_vary(&contest->menu, *index, contest->error));
    }
    return VS_OK;
}

/* Holds another round, unless the last one gained too little on `*best`, which it updates. */
static vs_status widen(vs_contest *contest, uint64_t *best)
{
    vs_entrant_list ranking = {0};
    vs_status status =
        vs_rank_entrants(contest, false, &ranking) ? VS_OK : vs_fail_no_memory(contest->error);
    if (status == VS_OK && ranking.count > 0) {
        const vs_entrant *leader = &contest->entrants.items[ranking.items[0]];
        uint64_t before = *best;
        *best = leader->min_capacity;
        if (*best + *best / VS_WORTHWHILE_SHARE < before)
            status = vary_the_best(contest, &ranking);
        if (status == VS_OK)
            status = enter_new_recipes(contest, leader);
    }
    free(ranking.items);
    return status;
}

/* A full search can only lower a capacity, which may bring another entrant onto the shortlist. */
static vs_status hold_finals(vs_contest *contest)
{
    for (int round = 0; round < MOST_FINALS; round++) {
        heat running = {contest};
        bool ok = vs_draw_shortlist(contest, false);
        VS_EACH (index, &contest->shortlist) {
            vs_entrant *entrant = &contest->entrants.items[*index];
            ok = ok && (entrant->is_finalist || VS_PUSH(&running.members, *index));
            entrant->is_finalist = true;
        }
        VS_TRY(run_heat(&running, ok));
    }
    return vs_draw_shortlist(contest, true) ? VS_OK : vs_fail_no_memory(contest->error);
}

vs_status vs_hold_contest(vs_contest *contest)
{
    uint64_t best = UINT64_MAX;
    VS_TRY(enter_new_recipes(contest, NULL));
    for (int round = 1; round < MOST_ROUNDS; round++)
        VS_TRY(widen(contest, &best));
    return hold_finals(contest);
}
