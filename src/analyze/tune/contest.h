/* A tuning in the making: the recipes of a menu, and how each has done so far. */
#ifndef VS_ANALYZE_TUNE_CONTEST_H
#define VS_ANALYZE_TUNE_CONTEST_H

#include <vramsim/tune.h>

#include "analyze/fit/subject.h"
#include "analyze/tune/menu.h"

#define VS_CURRENT 0 /* the entrant with the current settings */

/* A further option must save one part in this many of the capacity. Less than that is mostly the
 * luck of one trace. */
#define VS_WORTHWHILE_SHARE 100

typedef struct vs_entrant {
    vs_chart chart;  /* zeroed, and so not finishing, if it did not qualify */
    uint64_t digest; /* of its placements in min_capacity */
    unsigned complexity;
    bool is_allowed;
    bool is_finalist; /* searched as far as vs_find_fit would */

    /* As in vs_candidate. */
    uint64_t min_capacity;
    bool fits;
    vs_effort effort;
} vs_entrant;

typedef VS_ARRAY(size_t) vs_entrant_list;

typedef struct vs_contest {
    const vs_tune_options *options;
    vs_plan plan;
    uint64_t floor;
    vs_menu menu;
    VS_ARRAY(vs_entrant) entrants; /* by recipe */
    vs_entrant_list shortlist;     /* in the order of vs_tuning.candidates */
    size_t measurements;           /* done in earlier heats */
    vs_error *error;
} vs_contest;

/* search.c: enters recipes round by round, and leaves a shortlist of finalists. */
vs_status vs_hold_contest(vs_contest *contest);

/* frontier.c */

/* The allowed entrants that finish: those that fit first, by capacity, the simpler among equals.
 * False if the host is out of memory. */
bool vs_rank_entrants(const vs_contest *contest, bool finalists_only, vs_entrant_list *ranking);

/* Draws up the shortlist afresh. False if the host is out of memory. */
bool vs_draw_shortlist(vs_contest *contest, bool finalists_only);

#endif
