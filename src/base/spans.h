/* A set of addresses, kept as disjoint spans that can be looked up by address or by size. */
#ifndef VS_BASE_SPANS_H
#define VS_BASE_SPANS_H

#include <stdbool.h>

#include "base/arith.h"
#include "base/slab.h"
#include "base/tree.h"

typedef struct vs_span {
    uint64_t address;
    uint64_t size; /* 0 in the answer to a lookup that found nothing */
} vs_span;

typedef struct vs_spans vs_spans;

/* A zeroed set is empty. */
struct vs_spans {
    vs_tree by_address;
    vs_tree by_size;
    vs_slab records;

    /* Gives each span that is added, cut or joined a number that no other in the set has. Without
     * it, a span's rank is its address. */
    uint64_t (*rank)(vs_spans *spans, vs_span span);
};

static inline uint64_t vs_span_end(vs_span span)
{
    return span.address + span.size;
}

/* Empty unless `end` is above `start`. */
static inline vs_span vs_span_between(uint64_t start, uint64_t end)
{
    return (vs_span){start, vs_subtract_saturating(end, start)};
}

static inline vs_span vs_span_common(vs_span a, vs_span b)
{
    return vs_span_between(vs_max(a.address, b.address), vs_min(vs_span_end(a), vs_span_end(b)));
}

/* The calls that change a set return false if the host is out of memory. */

/* Adds a span that overlaps nothing in the set, and joins it to the spans that it touches. */
bool vs_spans_add(vs_spans *spans, vs_span span);

/* Likewise, but joins only within `bounds`. */
bool vs_spans_add_within(vs_spans *spans, vs_span span, vs_span bounds);

/* Removes whatever part of `span` is in the set. */
bool vs_spans_remove(vs_spans *spans, vs_span span);

void vs_spans_clear(vs_spans *spans);

/* The span that holds `address`. */
vs_span vs_spans_at(const vs_spans *spans, uint64_t address);

/* The lowest span that ends above `address`. */
vs_span vs_spans_from(const vs_spans *spans, uint64_t address);

/* The highest span that starts below `address`. */
vs_span vs_spans_before(const vs_spans *spans, uint64_t address);

/* Declares `span` as each span of a set in turn. */
#define VS_EACH_SPAN(span, set)                                 \
    for (vs_span span = vs_spans_from(set, 0); (span).size > 0; \
         (span) = vs_spans_from(set, vs_span_end(span)))

/* Whether one span holds all of `span`. */
bool vs_spans_cover(const vs_spans *spans, vs_span span);
bool vs_spans_overlap(const vs_spans *spans, vs_span span);

/* The rank of the span that holds `address`, which must be in the set. */
uint64_t vs_spans_rank_at(const vs_spans *spans, uint64_t address);

/* Of the spans with at least `size` bytes: the smallest, and of those the lowest in rank. */
vs_span vs_spans_best_fit(const vs_spans *spans, uint64_t size);

/* Removes the first `size` bytes of that span, and returns them. It cannot fail. */
vs_span vs_spans_take_best_fit(vs_spans *spans, uint64_t size);

/* Of the spans with at least `size` bytes: the highest in rank. Takes a lookup per distinct size.
 */
vs_span vs_spans_highest_fit(const vs_spans *spans, uint64_t size);

#endif
