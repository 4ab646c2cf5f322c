#include "analyze/recommend/ranking.h"

#include "base/arith.h"

/* Each share is one part in so many. */
enum {
    CACHE_SHARE = 50,  /* of the cache beyond the need, which other processes cannot use */
    OPTION_SHARE = 33, /* a further option that saves less is mostly the luck of one trace */
    LEVEL_SHARE = 100,
    AMPLE_SHARE = 10,

    /* One cost is far lower than another if that is half as much again, and this much more. */
    NOTABLE_SYNCS = 20,
    NOTABLE_DRIVER_US = 20000
};

static uint64_t further_options(unsigned options)
{
    return vs_subtract_saturating(options, 1);
}

uint64_t vs_score(const vs_standing *standing)
{
    uint64_t memory =
        standing->need + vs_subtract_saturating(standing->peak, standing->need) / CACHE_SHARE;
    return memory + memory / OPTION_SHARE * further_options(standing->options);
}

static uint64_t highest_level_score(const vs_standing *leader)
{
    return vs_score(leader) + vs_score(leader) / LEVEL_SHARE;
}

uint64_t vs_need_to_rival(const vs_standing *leader, unsigned options)
{
    return (highest_level_score(leader) / (OPTION_SHARE + further_options(options)) + 1) *
           OPTION_SHARE;
}

bool vs_ranks_before(const vs_standing *a, const vs_standing *b)
{
    if (!a->need || !b->need)
        return a->need > 0;
    return a->fits != b->fits ? a->fits : vs_score(a) < vs_score(b);
}

static bool is_far_lower(uint64_t cost, uint64_t other, uint64_t margin)
{
    return other > vs_add_saturating(cost, vs_max(cost / 2, margin));
}

bool vs_is_cheaper(const vs_standing *a, const vs_standing *b)
{
    return is_far_lower(a->effort.syncs, b->effort.syncs, NOTABLE_SYNCS) ||
           is_far_lower(a->effort.driver_us, b->effort.driver_us, NOTABLE_DRIVER_US);
}

static bool is_level(const vs_standing *own, const vs_standing *leader, uint64_t capacity)
{
    return own->need && own->fits == leader->fits &&
           (vs_score(own) <= highest_level_score(leader) ||
            (own->fits && own->need <= capacity - capacity / AMPLE_SHARE));
}

size_t vs_choose(const vs_standing *standings, size_t count, uint64_t capacity)
{
    const vs_standing *leader = standings;
    for (const vs_standing *own = standings; own < standings + count; own++)
        leader = vs_ranks_before(own, leader) ? own : leader;
    const vs_standing *chosen = NULL;
    for (const vs_standing *own = standings; own < standings + count; own++) {
        if (is_level(own, leader, capacity) &&
            (!chosen || (vs_is_cheaper(own, chosen) && !vs_is_cheaper(chosen, own))))
            chosen = own;
    }
    return chosen ? (size_t)(chosen - standings) : 0;
}
