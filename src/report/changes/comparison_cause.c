/* Why the runs of one pair differ: the split, the lines of the program, and the allocators. */
#include "base/arith.h"
#include "base/text.h"
#include "report/changes/changes.h"

static const char *const SIDE_NAMES[] = {[VS_BASE] = "base", [VS_NEW] = "new"};

static vs_short_text change_text(int64_t change)
{
    return change ? vs_size_change_text(change) : (vs_short_text){"0"};
}

static void say_split(vs_document *document, const vs_pair *pair)
{
    const vs_split *split = &pair->split;
    if (!split->known || (!split->requests && !split->allocator && !split->rest))
        return;
    vs_table(document, "Change in peak reserved|>");
    vs_cell(document, "from the program's requests");
    vs_cell(document, "%s", change_text(split->requests).text);
    vs_cell(document, "from the %s", pair->only_limits_differ ? "limit" : "allocator");
    vs_cell(document, "%s", change_text(split->allocator).text);
    vs_cell(document, "from the rest");
    vs_cell(document, "%s", change_text(split->rest).text);
}

static void add_site_row(vs_document *document, const vs_site_change *change)
{
    vs_cell(document, "%s", "");
    vs_say_site(document, &change->site);
    vs_cell_size(document, change->live[VS_BASE]);
    vs_cell_size(document, change->live[VS_NEW]);
    vs_cell(document, "%s", change_text(change->bytes).text);
}

/* The sites are sorted by their change, so the largest in either direction are at the two ends. */
void vs_lesser_sites(const vs_pair *pair, size_t most, size_t *first, size_t *end)
{
    *first = 0;
    *end = pair->site_count;
    for (size_t listed = 0; listed < most && *first < *end; listed++) {
        if (vs_magnitude(pair->sites[*first].bytes) >= vs_magnitude(pair->sites[*end - 1].bytes))
            ++*first;
        else
            --*end;
    }
}

static void say_sites(vs_document *document, const vs_pair *pair, size_t most)
{
    const vs_site_change *sites = pair->sites;
    size_t first;
    size_t end;
    vs_lesser_sites(pair, most, &first, &end);
    vs_table(document, "Live at the peak, by line|>Base|>New|>Change");
    int64_t others = 0;
    for (size_t i = 0; i < pair->site_count; i++) {
        if (i < first || i >= end)
            add_site_row(document, &sites[i]);
        else if (__builtin_add_overflow(others, sites[i].bytes, &others))
            others = sites[i].bytes > 0 ? INT64_MAX : INT64_MIN;
    }
    if (first == end)
        return;
    vs_cell(document, "%s more line%s", VS_COUNT(end - first), vs_plural(end - first));
    vs_cell(document, "%s", "");
    vs_cell(document, "%s", "");
    vs_cell(document, "%s", change_text(others).text);
}

static void say_request(vs_document *document, const vs_request_at *request)
{
    vs_say_more(document, "event %s, for %s", VS_COUNT(request->event), VS_SIZE(request->size));
    if (!*request->site.place.file)
        return;
    vs_say_more(document, " at ");
    vs_say_site(document, &request->site);
}

static void say_position(vs_document *document, const vs_block_position *block)
{
    if (block->size == 0) {
        vs_say_more(document, "the request fails");
        return;
    }
    vs_say_more(document, "%s at offset %s of ", VS_SIZE(block->size), VS_SIZE(block->offset));
    if (block->segment)
        vs_say_more(document, "segment %s", VS_COUNT(block->segment));
    else
        vs_say_more(document, "a segment from the start");
    vs_say_more(document, " (%s)", VS_SIZE(block->segment_size));
}

static void say_first_difference(vs_document *document, const vs_first_difference *difference)
{
    vs_say(document, VS_PART_BULLET, "First request placed differently: ");
    say_request(document, &difference->request);
    vs_say_more(document, ". Base: ");
    say_position(document, &difference->blocks[VS_BASE]);
    vs_say_more(document, ". New: ");
    say_position(document, &difference->blocks[VS_NEW]);
    vs_say_more(document, ".");
}

static void say_extra_segment(vs_document *document, const vs_extra_segment *extra)
{
    vs_say(document, VS_PART_BULLET, "First extra segment: ");
    say_request(document, &extra->request);
    vs_say_more(document, ". The %s allocator takes %s from the driver, and holds %s against %s.",
                SIDE_NAMES[extra->side], VS_SIZE(extra->size),
                VS_SIZE(extra->reserved[extra->side]),
                VS_SIZE(extra->reserved[extra->side == VS_NEW ? VS_BASE : VS_NEW]));
}

static void say_orders(vs_document *document, const vs_pair *pair)
{
    vs_say(document, VS_PART_BULLET, "By address order");
    for (int order = 0; order < VS_ORDER_COUNT; order++) {
        vs_order_outcome base = pair->runs[VS_BASE]->orders[order];
        vs_order_outcome next = pair->runs[VS_NEW]->orders[order];
        vs_say_more(document, "%s %s, %s (%s to %s)", order ? ";" : ":",
                    vs_order_name((vs_order)order), vs_trend_name(pair->verdicts[order]),
                    base.oom ? "out of memory" : VS_SIZE(base.peak_reserved),
                    next.oom ? "out of memory" : VS_SIZE(next.peak_reserved));
    }
    vs_say_more(document, ".");
}

void vs_say_divergence(vs_document *document, const vs_pair *pair)
{
    if (pair->first_difference.found)
        say_first_difference(document, &pair->first_difference);
    if (pair->extra_segment.found)
        say_extra_segment(document, &pair->extra_segment);
    if (pair->depends_on_order)
        say_orders(document, pair);
}

static void say_notes(vs_document *document, const vs_pair *pair)
{
    static const char *const owners[] = {[VS_BASE] = "Base", [VS_NEW] = "New"};
    vs_remarks remarks = {0};
    for (size_t i = 0; i < pair->note_count; i++)
        vs_say(document, VS_PART_BULLET, "%s", pair->notes[i]);
    for (int side = 0; side < VS_SIDE_COUNT; side++) {
        const vs_run *run = pair->runs[side];
        if (run->oom)
            vs_say(document, VS_PART_BULLET,
                   "%s: Out of memory at event %s of %s, asking for %s; its figures stop there.",
                   owners[side], VS_COUNT(run->oom_event), VS_COUNT(run->events),
                   VS_SIZE(run->oom_size));
        for (size_t i = 0; i < run->note_count; i++)
            vs_remark(&remarks, owners[side], run->notes[i]);
    }
    vs_say_remarks(document, &remarks, VS_SIDE_COUNT);
}

/* Points to `fit` if one of the runs finishes a recording that was cut short. */
static void say_where_to_ask(vs_document *document, vs_run *const *runs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (runs[i]->oom || !(runs[i]->coverage & VS_COVERAGE_CUT_SHORT))
            continue;
        vs_say(document, VS_PART_BULLET,
               "A replay stops where the recording does. `vramsim fit` goes on from the steps that "
               "were completed, and can often tell whether a policy cures the error.");
        return;
    }
}

void vs_say_pair_cause(const vs_comparison_view *view, const vs_pair *pair)
{
    vs_document *document = view->document;
    say_split(document, pair);
    if (pair->site_count > 0 && view->style->most_sites > 0)
        say_sites(document, pair, view->style->most_sites);
    if (pair->moved_bytes > 0)
        vs_say(document, VS_PART_BULLET,
               "%s that only moved from one line to another is not counted as a change.",
               VS_SIZE(pair->moved_bytes));
    vs_say_divergence(document, pair);
    say_notes(document, pair);
    if (pair->verdict == VS_TREND_UNKNOWN)
        say_where_to_ask(document, pair->runs, VS_SIDE_COUNT);
}
