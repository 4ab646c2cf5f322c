/* A census: what each call site of a trace asks for in all, and holds when most bytes are live. */
#ifndef VS_ANALYZE_COMPARE_CENSUS_H
#define VS_ANALYZE_COMPARE_CENSUS_H

#include <vramsim/compare.h>

#include "trace/trace.h"

typedef struct vs_census_site {
    const char *file; /* these belong to the trace; "" for requests with no site */
    const char *function;
    uint32_t line;
    uint32_t stack; /* one of those that lead through it */

    uint64_t requests;
    uint64_t requested; /* bytes, over the whole trace */
    uint64_t size_set;  /* a hash of its distinct sizes, in any order */
    uint64_t live;      /* bytes, at the peak */

    uint32_t partner; /* the same site in the other census, or VS_NONE */
    bool moved;       /* the partner is in another function, and was known by its requests */
} vs_census_site;

/* The requests of one size from one site. */
typedef struct vs_census_lot {
    uint64_t size;
    uint32_t site;
    uint32_t requests;
    uint32_t live; /* blocks, at the peak */
} vs_census_lot;

typedef struct vs_census {
    VS_ARRAY(vs_census_site) sites;
    VS_ARRAY(vs_census_lot) lots;
} vs_census;

/* Fills in a zeroed census from the first `requests` allocations, and the events among them. False
 * if the host is out of memory. */
bool vs_census_take(vs_census *census, const vs_trace *trace, const vs_gpu *gpu, size_t requests);
void vs_census_clear(vs_census *census);

/* site_match.c: sets `partner` and `moved` on both sides. False if the host is out of memory. */
bool vs_match_sites(vs_census censuses[VS_SIDE_COUNT]);

#endif
