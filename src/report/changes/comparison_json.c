/* A comparison for programs. docs/compare.md lists the keys. */
#include "report/changes/changes.h"

static const char *const SIDE_KEYS[] = {[VS_BASE] = "base", [VS_NEW] = "new"};

const char *vs_order_name(vs_order order)
{
    static const char *const names[] = {[VS_ORDER_MODEL] = "default",
                                        [VS_ORDER_DESCENDING] = "descending",
                                        [VS_ORDER_ASCENDING] = "ascending"};
    return names[order];
}

void vs_put_rules(vs_document *document, json_t *parent, const char *key,
                  const vs_comparison *comparison, uint64_t rules)
{
    json_t *list = vs_put(document, parent, key, json_array());
    for (size_t i = 0; i < comparison->rule_count; i++) {
        if (rules >> i & 1)
            vs_put_text(document, list, NULL, comparison->rules[i].text);
    }
}

static void put_verdicts(vs_document *document, json_t *item, const vs_pair *pair)
{
    vs_put(document, item, "depends_on_order", json_boolean(pair->depends_on_order));
    json_t *verdicts = vs_put(document, item, "verdict_by_order", json_object());
    for (int order = 0; order < VS_ORDER_COUNT; order++)
        vs_put_text(document, verdicts, vs_order_name((vs_order)order),
                    vs_trend_name(pair->verdicts[order]));
}

static void put_split(vs_document *document, json_t *item, const vs_split *split)
{
    json_t *parts = vs_put(document, item, "split", json_object());
    vs_put(document, parts, "requests", split->known ? json_integer(split->requests) : json_null());
    vs_put(document, parts, "allocator",
           split->known ? json_integer(split->allocator) : json_null());
    vs_put(document, parts, "rest", split->known ? json_integer(split->rest) : json_null());
}

static void put_sites(vs_document *document, json_t *item, const vs_pair *pair)
{
    json_t *list = vs_put(document, item, "sites", json_array());
    for (size_t i = 0; i < pair->site_count; i++) {
        const vs_site_change *change = &pair->sites[i];
        json_t *site = vs_put_site(document, list, NULL, &change->site);
        vs_put(document, site, "bytes", json_integer(change->bytes));
        vs_put_number(document, site, "base_bytes", change->live[VS_BASE]);
        vs_put_number(document, site, "new_bytes", change->live[VS_NEW]);
    }
    vs_put_number(document, item, "moved_bytes", pair->moved_bytes);
}

static json_t *put_request(vs_document *document, json_t *parent, const char *key,
                           const vs_request_at *request)
{
    json_t *item = vs_put(document, parent, key, json_object());
    vs_put_number(document, item, "event", request->event);
    vs_put_number(document, item, "size", request->size);
    vs_put_site(document, item, "site", &request->site);
    return item;
}

static void put_first_difference(vs_document *document, json_t *parent,
                                 const vs_first_difference *difference)
{
    json_t *item = put_request(document, parent, "first_difference", &difference->request);
    for (int side = 0; side < VS_SIDE_COUNT; side++) {
        const vs_block_position *block = &difference->blocks[side];
        json_t *position = vs_put(document, item, SIDE_KEYS[side], json_object());
        vs_put_number(document, position, "block_size", block->size);
        vs_put_number(document, position, "segment", block->segment);
        vs_put_number(document, position, "segment_size", block->segment_size);
        vs_put_number(document, position, "offset", block->offset);
    }
}

static void put_extra_segment(vs_document *document, json_t *parent, const vs_extra_segment *extra)
{
    json_t *item = put_request(document, parent, "extra_segment", &extra->request);
    vs_put_text(document, item, "side", SIDE_KEYS[extra->side]);
    vs_put_number(document, item, "segment_size", extra->size);
    vs_put_number(document, item, "base_reserved", extra->reserved[VS_BASE]);
    vs_put_number(document, item, "new_reserved", extra->reserved[VS_NEW]);
}

static void put_pair(const vs_comparison_view *view, const vs_pair *pair)
{
    vs_document *document = view->document;
    json_t *item = vs_put(document, document->list, NULL, json_object());
    vs_put_text(document, item, "workload", pair->runs[VS_NEW]->workload);
    vs_put_text(document, item, "verdict", vs_trend_name(pair->verdict));
    vs_put_text(document, item, "cause", vs_cause_name(pair->cause));
    vs_put_text(document, item, "cause_of", pair->cause_of.name);
    vs_put_rules(view->document, item, "broken_rules", view->comparison, pair->broken_rules);
    put_verdicts(document, item, pair);
    vs_put(document, item, "depends_on_room", json_boolean(pair->depends_on_limit));
    put_split(document, item, &pair->split);
    for (int side = 0; side < VS_SIDE_COUNT; side++)
        vs_put_run(document, item, SIDE_KEYS[side], pair->runs[side]);
    json_t *capacities = vs_put(document, item, "min_capacity", json_object());
    for (int side = 0; side < VS_SIDE_COUNT; side++)
        vs_put_optional(document, capacities, SIDE_KEYS[side],
                        pair->runs[side]->metrics.min_capacity);
    json_t *ranks = vs_put(document, item, "rank_counts", json_object());
    for (int side = 0; side < VS_SIDE_COUNT; side++)
        vs_put_optional(document, ranks, SIDE_KEYS[side], pair->rank_counts[side]);
    put_sites(document, item, pair);
    json_t *notes = vs_put(document, item, "notes", json_array());
    for (size_t i = 0; i < pair->note_count; i++)
        vs_put_text(document, notes, NULL, pair->notes[i]);
    if (pair->first_difference.found)
        put_first_difference(document, item, &pair->first_difference);
    else if (view->style->format != VS_FORMAT_CSV)
        vs_put(document, item, "first_difference", json_null());
    if (pair->extra_segment.found)
        put_extra_segment(document, item, &pair->extra_segment);
    else if (view->style->format != VS_FORMAT_CSV)
        vs_put(document, item, "extra_segment", json_null());
}

/* It has the shape of a pair that lacks one side, so that CSV can give it a row among the pairs. */
static void put_unpaired(const vs_comparison_view *view, json_t *list, const vs_unpaired *lone)
{
    vs_document *document = view->document;
    json_t *item = vs_put(document, list, NULL, json_object());
    vs_put_text(document, item, "workload", lone->run->workload);
    vs_put_text(document, item, "verdict", lone->superseded ? "superseded" : "unpaired");
    vs_put_rules(view->document, item, "broken_rules", view->comparison, lone->broken_rules);
    vs_put_run(document, item, SIDE_KEYS[lone->side], lone->run);
}

static void put_summary(const vs_comparison_view *view)
{
    const vs_comparison *comparison = view->comparison;
    vs_document *document = view->document;
    json_t *summary = vs_put(document, document->json, "summary", json_object());
    for (vs_trend trend = 0; trend < VS_TREND_COUNT; trend++)
        vs_put_number(document, summary, vs_trend_name(trend), comparison->verdict_counts[trend]);
    vs_put_number(document, summary, "new_ooms", comparison->new_ooms);
    vs_put_number(document, summary, "finished_pairs", comparison->finished_pairs);
    for (int side = 0; side < VS_SIDE_COUNT; side++) {
        json_t *totals = vs_put(document, summary, SIDE_KEYS[side], json_object());
        vs_put_text(document, totals, "name", view->comparison->names[side]);
        vs_quantity quantity;
        for (size_t i = 0; vs_headline_quantity(i, &quantity); i++)
            vs_put_value(document, totals, quantity.name, &quantity,
                         vs_quantity_of(&quantity, &comparison->totals[side]));
    }
}

void vs_put_comparison(const vs_comparison_view *view)
{
    const vs_comparison *comparison = view->comparison;
    vs_document *document = view->document;
    for (size_t i = 0; i < comparison->pair_count; i++)
        put_pair(view, &comparison->pairs[i]);
    json_t *unpaired = vs_put(document, document->json, "unpaired", json_array());
    for (size_t i = 0; i < comparison->unpaired_count; i++)
        put_unpaired(view, view->style->format == VS_FORMAT_CSV ? document->list : unpaired,
                     &comparison->unpaired[i]);
    put_summary(view);
    json_t *notes = vs_put(document, document->json, "notes", json_array());
    for (size_t i = 0; i < comparison->note_count; i++)
        vs_put_text(document, notes, NULL, comparison->notes[i]);
    json_t *gate = vs_put(document, document->json, "gate", json_object());
    vs_put_rules(view->document, gate, "rules", view->comparison, UINT64_MAX);
    vs_put_rules(view->document, gate, "broken_rules", view->comparison, comparison->broken_rules);
    vs_put(document, gate, "failed", json_boolean(comparison->gate_failed));
}
