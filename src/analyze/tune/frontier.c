/* Which settings to recommend, and which others are worth showing beside them. */
#include "analyze/tune/contest.h"
#include "base/arith.h"

enum {
    MOST_SHOWN = 4,   /* and the current settings */
    AMPLE_SHARE = 10, /* headroom is ample from one part in this many of the capacity */

    /* One cost is notably lower than another if that is half as much again, and this much more. */
    NOTABLE_SYNCS = 20,
    NOTABLE_DRIVER_US = 20000
};

#define NOTABLE_PEAK (20 * VS_MIB)

static const vs_entrant *entrant_at(const vs_contest *contest, size_t index)
{
    return &contest->entrants.items[index];
}

/* Earlier recipes have the more usual options and values, so they win what is left of a tie. */
static bool ranks_before(const vs_entrant *a, const vs_entrant *b)
{
    if (a->fits != b->fits)
        return a->fits;
    if (a->min_capacity != b->min_capacity)
        return a->min_capacity < b->min_capacity;
    if (a->complexity != b->complexity)
        return a->complexity < b->complexity;
    return a->effort.syncs < b->effort.syncs;
}

bool vs_rank_entrants(const vs_contest *contest, bool finalists_only, vs_entrant_list *ranking)
{
    for (size_t index = 0; index < contest->entrants.count; index++) {
        const vs_entrant *entrant = entrant_at(contest, index);
        if (!entrant->is_allowed || !entrant->chart.finishes ||
            (finalists_only && !entrant->is_finalist))
            continue;
        if (!VS_PUSH(ranking, index))
            return false;
        size_t *place = &VS_LAST(ranking);
        for (; place > ranking->items && ranks_before(entrant, entrant_at(contest, place[-1]));
             place--)
            *place = place[-1];
        *place = index;
    }
    return true;
}

static bool is_notably_lower(uint64_t cost, uint64_t other, uint64_t margin)
{
    return other > vs_add_saturating(cost, vs_max(cost / 2, margin));
}

static bool is_cheaper(const vs_entrant *a, const vs_entrant *b)
{
    return is_notably_lower(a->effort.syncs, b->effort.syncs, NOTABLE_SYNCS) ||
           is_notably_lower(a->effort.driver_us, b->effort.driver_us, NOTABLE_DRIVER_US);
}

/* Capacity aside: `a` is notably cheaper, or else simpler at no notable cost. */
static bool is_handier(const vs_entrant *a, const vs_entrant *b)
{
    return !is_cheaper(b, a) && (is_cheaper(a, b) || a->complexity < b->complexity);
}

/* Whether `a` needs less than `b`, by enough to pay for any options that it has beyond those of
 * `b`. A first option is free. */
static bool is_smaller(const vs_entrant *a, const vs_entrant *b)
{
    if (a->fits != b->fits)
        return a->fits;
    uint64_t extra = vs_subtract_saturating(a->complexity, vs_max(b->complexity, 1));
    return a->min_capacity + extra * (a->min_capacity / VS_WORTHWHILE_SHARE) < b->min_capacity;
}

static bool has_ample_room(const vs_contest *contest, const vs_entrant *entrant)
{
    uint64_t given = contest->options->replay.conditions.capacity;
    return entrant->fits && entrant->min_capacity <= given - given / AMPLE_SHARE;
}

/* In a given capacity, needing less is no gain over a rival that has ample room there. */
static bool outdoes(const vs_contest *contest, const vs_entrant *a, const vs_entrant *b)
{
    return is_smaller(a, b) && !has_ample_room(contest, b);
}

static bool is_outdone(const vs_contest *contest, const vs_entrant_list *ranking,
                       const vs_entrant *entrant)
{
    VS_EACH (index, ranking) {
        if (outdoes(contest, entrant_at(contest, *index), entrant))
            return true;
    }
    return false;
}

/* Of those that no other outdoes in capacity, the handiest. */
static size_t choose(const vs_contest *contest, const vs_entrant_list *ranking)
{
    size_t chosen = ranking->items[0];
    VS_EACH (index, ranking) {
        const vs_entrant *rival = entrant_at(contest, *index);
        if (is_handier(rival, entrant_at(contest, chosen)) && !is_outdone(contest, ranking, rival))
            chosen = *index;
    }
    return chosen;
}

static bool beats_current(const vs_contest *contest, const vs_entrant *chosen)
{
    const vs_entrant *current = entrant_at(contest, VS_CURRENT);
    if (!current->is_allowed || !current->chart.finishes)
        return true;
    return outdoes(contest, chosen, current) || is_cheaper(chosen, current) ||
           is_notably_lower(chosen->chart.peak_reserved, current->chart.peak_reserved,
                            NOTABLE_PEAK);
}

/* With no capacity given, costs are taken at each entrant's own, and anything is cheap on a large
 * enough card. So an entrant that needs more than the current settings is no alternative to them.
 */
static bool adds_to_frontier(const vs_contest *contest, const vs_entrant *entrant)
{
    const vs_entrant *current = entrant_at(contest, VS_CURRENT);
    if (current->is_allowed && current->chart.finishes) {
        bool has_capacity = contest->options->replay.conditions.capacity != 0;
        if (!is_smaller(entrant, current) && !(has_capacity && is_cheaper(entrant, current)))
            return false;
    }
    VS_EACH (index, &contest->shortlist) {
        const vs_entrant *shown = entrant_at(contest, *index);
        bool is_comparable = entrant->fits == shown->fits;
        if (!is_smaller(entrant, shown) && !(is_comparable && is_cheaper(entrant, shown)))
            return false;
    }
    return true;
}

static bool is_dominated(const vs_contest *contest, const vs_entrant_list *ranking,
                         const vs_entrant *entrant)
{
    VS_EACH (index, ranking) {
        const vs_entrant *rival = entrant_at(contest, *index);
        if (!is_smaller(entrant, rival) && is_handier(rival, entrant))
            return true;
    }
    return false;
}

static bool fill_shortlist(vs_contest *contest, const vs_entrant_list *ranking)
{
    vs_entrant_list *shortlist = &contest->shortlist;
    size_t first = ranking->count ? choose(contest, ranking) : VS_CURRENT;
    if (!beats_current(contest, entrant_at(contest, first)))
        first = VS_CURRENT;
    if (!VS_RESERVE(shortlist, MOST_SHOWN + 1))
        return false;
    shortlist->items[shortlist->count++] = first;
    VS_EACH (index, ranking) {
        const vs_entrant *entrant = entrant_at(contest, *index);
        if (shortlist->count < MOST_SHOWN && *index != VS_CURRENT &&
            adds_to_frontier(contest, entrant) && !is_dominated(contest, ranking, entrant))
            shortlist->items[shortlist->count++] = *index;
    }
    if (first != VS_CURRENT)
        shortlist->items[shortlist->count++] = VS_CURRENT;
    return true;
}

bool vs_draw_shortlist(vs_contest *contest, bool finalists_only)
{
    vs_entrant_list ranking = {0};
    contest->shortlist.count = 0;
    bool ok =
        vs_rank_entrants(contest, finalists_only, &ranking) && fill_shortlist(contest, &ranking);
    free(ranking.items);
    return ok;
}
