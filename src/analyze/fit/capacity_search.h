/* A search for the capacities at which one policy, under one address order, finishes a trace.
 *
 * Fitting is not monotonic: a smaller card flushes the cache earlier, which can leave a better
 * layout. So a bisection finds only *an* edge, and the search goes on to probe what lies beyond it.
 *
 * A policy that learns of the capacity only by being refused does the very same at every capacity
 * from the most that it held to just under the least that it was refused. One pass then settles
 * that whole range, and most traces can be covered completely.
 */
#ifndef VS_ANALYZE_FIT_CAPACITY_SEARCH_H
#define VS_ANALYZE_FIT_CAPACITY_SEARCH_H

#include <vramsim/fit.h>

#include "replay/pass.h"

/* A search goes on until the work of all its passes, counted in events, reaches a budget. No clock
 * is involved, and a search that is resumed with a larger budget ends as if it had had it at once.
 */
#define VS_BUDGET_EDGE_ONLY 0
#define VS_BUDGET_QUICK UINT64_C(500000) /* enough to rank one policy among many */
#define VS_BUDGET_LOWEST_FIT UINT64_C(8000000)
#define VS_BUDGET_HIGHEST_FAILURE UINT64_C(4000000) /* for each address order */
#define VS_BUDGET_UNLIMITED UINT64_MAX

/* Capacities with one outcome, in multiples of VS_FIT_STEP, both ends included. */
typedef struct vs_capacity_range {
    uint64_t low;
    uint64_t high;
    bool fits;
} vs_capacity_range;

typedef struct vs_capacity_search {
    vs_pass pass;
    bool finishes;        /* on an unlimited device. If not, it cannot be searched */
    vs_metrics unlimited; /* there, for reserved bytes only */

    VS_ARRAY(vs_capacity_range) ranges; /* ascending; the last fits, and has no end */
    uint64_t blind_up_to; /* the last step to which a pass's outcome may be extended */
    uint64_t work;
} vs_capacity_search;

/* Replays on an unlimited device, and takes every capacity below `least` to fail. The capacity of
 * `pass` is ignored. Close the search afterwards, whatever the status. */
vs_status vs_search_open(vs_capacity_search *search, const vs_pass *pass, uint64_t least,
                         vs_error *error);
void vs_search_close(vs_capacity_search *search);

/* Replays at any capacity, for reserved bytes only, and leaves the search as it is. The result
 * needs no clearing. */
vs_status vs_search_replay(const vs_capacity_search *search, uint64_t capacity,
                           vs_pass_result *result, vs_error *error);

/* Adds the outcome at a multiple of VS_FIT_STEP, unless it is known. */
vs_status vs_search_probe(vs_capacity_search *search, uint64_t capacity, vs_error *error);

typedef enum vs_goal {
    VS_LOWEST_FIT,     /* the smallest capacity that fits */
    VS_HIGHEST_FAILURE /* the capacity just above the largest that fails */
} vs_goal;

/* Whatever the budget, afterwards the edge fits, and one step less does not. */
vs_status vs_search_continue(vs_capacity_search *search, vs_goal goal, uint64_t budget,
                             vs_error *error);

/* The capacity that the search has arrived at, in bytes. */
uint64_t vs_search_edge(const vs_capacity_search *search, vs_goal goal);

/* Whether no untried capacity could move that edge. */
bool vs_search_is_settled(const vs_capacity_search *search, vs_goal goal);

typedef struct vs_safety {
    uint64_t capacity; /* 0 if some order never finishes */
    bool is_settled;
} vs_safety;

/* Searches above the lowest fit for failures, under every address order. A multiple of VS_FIT_STEP
 * in `suspect` is tried whatever the budget; 0 is none. */
vs_status vs_find_safety(vs_capacity_search *search, uint64_t budget, uint64_t suspect,
                         vs_safety *safety, vs_error *error);

#endif
