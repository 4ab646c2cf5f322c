/* What each call site of a trace asks for in all, and holds when most bytes are live. */
#ifndef VS_ANALYZE_COMPARE_SITE_TOTALS_H
#define VS_ANALYZE_COMPARE_SITE_TOTALS_H

#include <vramsim/compare.h>

#include "trace/trace.h"

typedef struct vs_site_total {
    const char *file; /* these belong to the trace; "" for requests with no site */
    const char *function;
    uint32_t line;
    uint32_t stack;           /* one of those that lead through it; a live one, if there is any */
    bool has_several_callers; /* its live blocks come from more than one of the user's lines */
    bool predates_recording;  /* it stands for the initial blocks that have no site */

    uint64_t requests;
    uint64_t requested; /* bytes, over the whole trace */
    uint64_t size_set;  /* a hash of its distinct sizes, in any order */
    uint64_t live;      /* bytes, at the peak */

    uint32_t partner; /* the same site in the other trace, or VS_NONE */
    bool moved;       /* the partner is in another function, and was known by its requests */
} vs_site_total;

/* The requests of one size from one site. */
typedef struct vs_size_total {
    uint64_t size;
    uint32_t site;
    uint32_t requests;
    uint32_t live; /* blocks, at the peak */
} vs_size_total;

typedef struct vs_site_totals {
    VS_ARRAY(vs_site_total) sites;
    VS_ARRAY(vs_size_total) sizes;
} vs_site_totals;

/* Fills in zeroed totals from the first `requests` allocations, and the events among them. False
 * if the host is out of memory. */
bool vs_site_totals_count(vs_site_totals *totals, const vs_trace *trace, const vs_gpu *gpu,
                          size_t requests);
void vs_site_totals_clear(vs_site_totals *totals);

/* site_match.c: sets `partner` and `moved` on both sides. False if the host is out of memory. */
bool vs_match_sites(vs_site_totals totals[VS_SIDE_COUNT]);

#endif
