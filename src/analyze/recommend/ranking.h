/* The one ranking behind every recommendation. vramsim/tune.h states its goal. */
#ifndef VS_ANALYZE_RECOMMEND_RANKING_H
#define VS_ANALYZE_RECOMMEND_RANKING_H

#include <vramsim/fit.h>

/* How one policy, or one set of settings, has done. */
typedef struct vs_standing {
    bool fits; /* in the capacity and limit in force */
    unsigned options;
    uint64_t need; /* the smallest capacity; 0 rules it out */
    uint64_t peak; /* reserved on an empty card */
    vs_effort effort;
} vs_standing;

/* Bytes; lower is better. */
uint64_t vs_score(const vs_standing *standing);

/* The largest need with which settings of so many options could still be chosen over `leader`. */
uint64_t vs_need_to_rival(const vs_standing *leader, unsigned options);

/* By whether they fit, and then by score. */
bool vs_ranks_before(const vs_standing *a, const vs_standing *b);

/* Whether `a` costs far fewer syncs, or far less driver time. */
bool vs_is_cheaper(const vs_standing *a, const vs_standing *b);

/* The index of the one to recommend; 0 if all are ruled out. List the current one first, and the
 * usual before the unusual. In a `capacity` that the user gave, all that leave a tenth of it free
 * are level; 0 is none. */
size_t vs_choose(const vs_standing *standings, size_t count, uint64_t capacity);

#endif
