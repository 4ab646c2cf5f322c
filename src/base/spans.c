#include "base/spans.h"

#include "base/arith.h"

typedef struct record {
    vs_node by_address; /* key: address */
    vs_node by_size;    /* key: size; tie: rank */
} record;

static const vs_span NOTHING = {0, 0};

static record *record_at(vs_node *by_address)
{
    return VS_OWNER(by_address, record, by_address);
}

static vs_span span_sized(const vs_node *by_size)
{
    if (!by_size)
        return NOTHING;
    return (vs_span){VS_OWNER(by_size, const record, by_size)->by_address.key, by_size->key};
}

static vs_span span_at(vs_node *by_address)
{
    return by_address ? span_sized(&record_at(by_address)->by_size) : NOTHING;
}

static vs_node sized_node(vs_spans *spans, vs_span span)
{
    return (vs_node){.key = span.size,
                     .tie = spans->rank ? spans->rank(spans, span) : span.address};
}

static bool insert(vs_spans *spans, vs_span span)
{
    if (span.size == 0)
        return true;
    spans->records.record_size = sizeof(record);
    record *added = vs_slab_take(&spans->records);
    if (!added)
        return false;
    added->by_address = (vs_node){.key = span.address};
    added->by_size = sized_node(spans, span);
    vs_tree_insert(&spans->by_address, &added->by_address);
    vs_tree_insert(&spans->by_size, &added->by_size);
    return true;
}

static vs_span extract(vs_spans *spans, vs_node *by_address)
{
    vs_span span = span_at(by_address);
    record *removed = record_at(by_address);
    vs_tree_remove(&spans->by_address, &removed->by_address);
    vs_tree_remove(&spans->by_size, &removed->by_size);
    vs_slab_give(&spans->records, removed);
    return span;
}

static vs_node *first_ending_above(const vs_spans *spans, uint64_t address)
{
    vs_node *below = vs_tree_at_most(&spans->by_address, address);
    if (!below)
        return vs_tree_first(&spans->by_address);
    return vs_span_end(span_at(below)) > address ? below : vs_tree_next(below);
}

/* Cheaper than a new record, for a span that takes the old one's place among the addresses. */
static void replace(vs_spans *spans, vs_node *by_address, vs_span span)
{
    vs_node *by_size = &record_at(by_address)->by_size;
    by_address->key = span.address;
    vs_tree_remove(&spans->by_size, by_size);
    *by_size = sized_node(spans, span);
    vs_tree_insert(&spans->by_size, by_size);
}

bool vs_spans_add_within(vs_spans *spans, vs_span span, vs_span bounds)
{
    vs_node *below = NULL;
    vs_node *above = NULL;
    vs_tree_around(&spans->by_address, span.address, &below, &above);
    bool joins_above = above && above->key == vs_span_end(span) && above->key < vs_span_end(bounds);
    bool joins_below =
        below && vs_span_end(span_at(below)) == span.address && span.address > bounds.address;
    if (!joins_above && !joins_below)
        return insert(spans, span);
    if (joins_above)
        span.size += (joins_below ? extract(spans, above) : span_at(above)).size;
    if (joins_below)
        span = vs_span_between(below->key, vs_span_end(span));
    replace(spans, joins_below ? below : above, span);
    return true;
}

bool vs_spans_add(vs_spans *spans, vs_span span)
{
    return vs_spans_add_within(spans, span, (vs_span){0, UINT64_MAX});
}

/* Takes from one span what it has in common with `span`. */
static bool cut_out(vs_spans *spans, vs_node *by_address, vs_span span)
{
    vs_span head = vs_span_between(by_address->key, span.address);
    vs_span tail = vs_span_between(vs_span_end(span), vs_span_end(span_at(by_address)));
    if (head.size == 0 && tail.size == 0)
        (void)extract(spans, by_address);
    else
        replace(spans, by_address, head.size ? head : tail);
    return head.size == 0 || insert(spans, tail);
}

bool vs_spans_remove(vs_spans *spans, vs_span span)
{
    uint64_t end = vs_span_end(span);
    vs_node *node = first_ending_above(spans, span.address);
    while (node && node->key < end) {
        vs_node *next = vs_span_end(span_at(node)) < end ? vs_tree_next(node) : NULL;
        if (!cut_out(spans, node, span))
            return false;
        node = next;
    }
    return true;
}

vs_span vs_spans_take_best_fit(vs_spans *spans, uint64_t size)
{
    vs_node *by_size = vs_tree_at_least(&spans->by_size, size);
    if (!by_size)
        return NOTHING;
    vs_span taken = {span_sized(by_size).address, size};
    (void)cut_out(spans, &VS_OWNER(by_size, record, by_size)->by_address, taken);
    return taken;
}

void vs_spans_clear(vs_spans *spans)
{
    vs_slab_clear(&spans->records);
    *spans = (vs_spans){0};
}

vs_span vs_spans_at(const vs_spans *spans, uint64_t address)
{
    vs_span span = span_at(vs_tree_at_most(&spans->by_address, address));
    return vs_span_end(span) > address ? span : NOTHING;
}

vs_span vs_spans_from(const vs_spans *spans, uint64_t address)
{
    return span_at(first_ending_above(spans, address));
}

vs_span vs_spans_before(const vs_spans *spans, uint64_t address)
{
    return address > 0 ? span_at(vs_tree_at_most(&spans->by_address, address - 1)) : NOTHING;
}

bool vs_spans_cover(const vs_spans *spans, vs_span span)
{
    vs_span holder = vs_spans_at(spans, span.address);
    return holder.size != 0 && span.size <= vs_span_end(holder) - span.address;
}

bool vs_spans_overlap(const vs_spans *spans, vs_span span)
{
    vs_span first = vs_spans_from(spans, span.address);
    return first.size != 0 && first.address < vs_span_end(span);
}

uint64_t vs_spans_rank_at(const vs_spans *spans, uint64_t address)
{
    return record_at(vs_tree_at_most(&spans->by_address, address))->by_size.tie;
}

vs_span vs_spans_best_fit(const vs_spans *spans, uint64_t size)
{
    return span_sized(vs_tree_at_least(&spans->by_size, size));
}

vs_span vs_spans_highest_fit(const vs_spans *spans, uint64_t size)
{
    const vs_node *best = NULL;
    const vs_node *highest_of_size = vs_tree_last(&spans->by_size);
    while (highest_of_size && highest_of_size->key >= size) {
        if (!best || highest_of_size->tie > best->tie)
            best = highest_of_size;
        highest_of_size = vs_tree_at_most(&spans->by_size, highest_of_size->key - 1);
    }
    return span_sized(best);
}
