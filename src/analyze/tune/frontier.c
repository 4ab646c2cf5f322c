/* Which settings to recommend, and which others are worth showing beside them. */
#include "analyze/tune/state.h"
#include "base/arith.h"

enum {
    MOST_SHOWN = 4,   /* and the current settings */
    AMPLE_SHARE = 10, /* headroom is ample from one part in this many of the capacity */

    /* One cost is notably lower than another if that is half as much again, and this much more. */
    NOTABLE_SYNCS = 20,
    NOTABLE_DRIVER_US = 20000
};

#define NOTABLE_PEAK (20 * VS_MIB)

static const vs_trial *trial_at(const vs_tune_state *state, size_t index)
{
    return &state->trials.items[index];
}

/* Earlier sets have the more usual options and values, so they win what is left of a tie. */
static bool ranks_before(const vs_trial *a, const vs_trial *b)
{
    if (a->fits != b->fits)
        return a->fits;
    if (a->min_capacity != b->min_capacity)
        return a->min_capacity < b->min_capacity;
    if (a->complexity != b->complexity)
        return a->complexity < b->complexity;
    return a->effort.syncs < b->effort.syncs;
}

bool vs_rank_trials(const vs_tune_state *state, bool finalists_only, vs_trial_list *ranking)
{
    for (size_t index = 0; index < state->trials.count; index++) {
        const vs_trial *trial = trial_at(state, index);
        if (!trial->is_allowed || !trial->search.finishes ||
            (finalists_only && !trial->is_finalist))
            continue;
        if (!VS_PUSH(ranking, index))
            return false;
        size_t *place = &VS_LAST(ranking);
        for (; place > ranking->items && ranks_before(trial, trial_at(state, place[-1])); place--)
            *place = place[-1];
        *place = index;
    }
    return true;
}

static bool is_notably_lower(uint64_t cost, uint64_t other, uint64_t margin)
{
    return other > vs_add_saturating(cost, vs_max(cost / 2, margin));
}

static bool is_cheaper(const vs_trial *a, const vs_trial *b)
{
    return is_notably_lower(a->effort.syncs, b->effort.syncs, NOTABLE_SYNCS) ||
           is_notably_lower(a->effort.driver_us, b->effort.driver_us, NOTABLE_DRIVER_US);
}

/* Capacity aside: `a` is notably cheaper, or else simpler at no notable cost. */
static bool is_handier(const vs_trial *a, const vs_trial *b)
{
    return !is_cheaper(b, a) && (is_cheaper(a, b) || a->complexity < b->complexity);
}

/* Whether `a` needs less than `b`, by enough to pay for any options that it has beyond those of
 * `b`. A first option is free. */
static bool is_smaller(const vs_trial *a, const vs_trial *b)
{
    if (a->fits != b->fits)
        return a->fits;
    uint64_t extra = vs_subtract_saturating(a->complexity, vs_max(b->complexity, 1));
    return a->min_capacity + extra * (a->min_capacity / VS_WORTHWHILE_SHARE) < b->min_capacity;
}

static bool has_ample_room(const vs_tune_state *state, const vs_trial *trial)
{
    uint64_t given = state->options->replay.conditions.capacity;
    return trial->fits && trial->min_capacity <= given - given / AMPLE_SHARE;
}

/* In a given capacity, needing less is no gain over a rival that has ample room there. */
static bool outdoes(const vs_tune_state *state, const vs_trial *a, const vs_trial *b)
{
    return is_smaller(a, b) && !has_ample_room(state, b);
}

static bool is_outdone(const vs_tune_state *state, const vs_trial_list *ranking,
                       const vs_trial *trial)
{
    VS_EACH (index, ranking) {
        if (outdoes(state, trial_at(state, *index), trial))
            return true;
    }
    return false;
}

/* Of those that no other outdoes in capacity, the handiest. */
static size_t choose(const vs_tune_state *state, const vs_trial_list *ranking)
{
    size_t chosen = ranking->items[0];
    VS_EACH (index, ranking) {
        const vs_trial *rival = trial_at(state, *index);
        if (is_handier(rival, trial_at(state, chosen)) && !is_outdone(state, ranking, rival))
            chosen = *index;
    }
    return chosen;
}

static bool beats_current(const vs_tune_state *state, const vs_trial *chosen)
{
    const vs_trial *current = trial_at(state, VS_CURRENT);
    if (!current->is_allowed || !current->search.finishes)
        return true;
    return outdoes(state, chosen, current) || is_cheaper(chosen, current) ||
           is_notably_lower(chosen->search.peak_reserved, current->search.peak_reserved,
                            NOTABLE_PEAK);
}

/* With no capacity given, costs are taken at each trial's own, and anything is cheap on a large
 * enough card. So a trial that needs more than the current settings is no alternative to them.
 */
static bool adds_to_frontier(const vs_tune_state *state, const vs_trial *trial)
{
    const vs_trial *current = trial_at(state, VS_CURRENT);
    if (current->is_allowed && current->search.finishes) {
        bool has_capacity = state->options->replay.conditions.capacity != 0;
        if (!is_smaller(trial, current) && !(has_capacity && is_cheaper(trial, current)))
            return false;
    }
    VS_EACH (index, &state->shortlist) {
        const vs_trial *shown = trial_at(state, *index);
        bool is_comparable = trial->fits == shown->fits;
        if (!is_smaller(trial, shown) && !(is_comparable && is_cheaper(trial, shown)))
            return false;
    }
    return true;
}

static bool is_dominated(const vs_tune_state *state, const vs_trial_list *ranking,
                         const vs_trial *trial)
{
    VS_EACH (index, ranking) {
        const vs_trial *rival = trial_at(state, *index);
        if (!is_smaller(trial, rival) && is_handier(rival, trial))
            return true;
    }
    return false;
}

static bool fill_shortlist(vs_tune_state *state, const vs_trial_list *ranking)
{
    vs_trial_list *shortlist = &state->shortlist;
    size_t first = ranking->count ? choose(state, ranking) : VS_CURRENT;
    if (!beats_current(state, trial_at(state, first)))
        first = VS_CURRENT;
    if (!VS_RESERVE(shortlist, MOST_SHOWN + 1))
        return false;
    shortlist->items[shortlist->count++] = first;
    VS_EACH (index, ranking) {
        const vs_trial *trial = trial_at(state, *index);
        if (shortlist->count < MOST_SHOWN && *index != VS_CURRENT &&
            adds_to_frontier(state, trial) && !is_dominated(state, ranking, trial))
            shortlist->items[shortlist->count++] = *index;
    }
    if (first != VS_CURRENT)
        shortlist->items[shortlist->count++] = VS_CURRENT;
    return true;
}

bool vs_draw_shortlist(vs_tune_state *state, bool finalists_only)
{
    vs_trial_list ranking = {0};
    state->shortlist.count = 0;
    bool ok = vs_rank_trials(state, finalists_only, &ranking) && fill_shortlist(state, &ranking);
    free(ranking.items);
    return ok;
}
