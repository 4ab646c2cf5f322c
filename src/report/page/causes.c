/* Why the two runs of a pair differ, as `compare` found it. */
#include "base/arith.h"
#include "report/page/sections.h"

enum {
    MOST_SITES = 8
};

/* A waterfall: the base peak, a bar for each cause from where the last one ended, the new peak. */
static void put_split(vs_document *document, json_t *item, const vs_pair *pair)
{
    static const char *const labels[] = {"What the program requests", "What the allocator does",
                                         "The two together, or addresses"};
    const int64_t parts[] = {pair->split.requests, pair->split.allocator, pair->split.rest};
    uint64_t level = pair->runs[VS_BASE]->metrics.peak_reserved;
    uint64_t last = pair->runs[VS_NEW]->metrics.peak_reserved;
    vs_short_text values[VS_COUNT_OF(parts) + 2] = {vs_size_text(level)};
    vs_bar bars[VS_COUNT_OF(values)] = {{"Base peak", values[0].text, "colour-1", 0, level}};
    size_t count = 1;
    for (size_t i = 0; i < VS_COUNT_OF(parts); i++, count++) {
        uint64_t next = parts[i] < 0 ? vs_subtract_saturating(level, vs_magnitude(parts[i]))
                                     : level + (uint64_t)parts[i];
        values[count] = parts[i] ? vs_size_change_text(parts[i]) : (vs_short_text){"no change"};
        bars[count] =
            (vs_bar){labels[i], values[count].text, parts[i] < 0 ? "fall" : "rise", level, next};
        level = next;
    }
    values[count] = vs_size_text(last);
    bars[count] = (vs_bar){"New peak", values[count].text, "colour-2", 0, last};
    vs_put_bars(document, item, bars, count + 1);
}

static void put_sites(vs_document *document, json_t *item, const vs_pair *pair)
{
    size_t grown;
    size_t shrunk;
    vs_lesser_sites(pair, MOST_SITES, &grown, &shrunk);
    json_t *list = vs_put_list(document, item, "changes");
    for (size_t i = 0; i < pair->site_count; i++) {
        const vs_site_change *change = &pair->sites[i];
        if (i >= grown && i < shrunk)
            continue;
        json_t *row = vs_put_object(document, list, NULL);
        vs_put_place(document, row, &change->site);
        vs_put_size(document, row, "before", change->live[VS_BASE]);
        vs_put_size(document, row, "after", change->live[VS_NEW]);
        vs_put_figure(document, row, "change", (double)change->bytes,
                      vs_size_change_text(change->bytes).text);
        vs_put_text(document, row, "mood", change->bytes > 0 ? "worse" : "better");
    }
    vs_put_flag(document, item, "has_changes", pair->site_count > 0);
    vs_put_text(document, item, "moved", pair->moved_bytes ? VS_SIZE(pair->moved_bytes) : NULL);
    vs_put_text(document, item, "unlisted", shrunk > grown ? VS_COUNT(shrunk - grown) : NULL);
}

static void put_divergence(vs_document *document, json_t *parent, const vs_pair *pair)
{
    vs_document words = {0};
    vs_say_divergence(&words, pair);
    document->failed |= words.failed;
    json_t *list = vs_put_list(document, parent, "divergence");
    VS_EACH (text, &words.texts) {
        json_t *item = vs_put_object(document, list, NULL);
        int title_length = (int)strcspn(*text, ":");
        vs_put_format(document, item, "title", "%.*s", title_length, *text);
        vs_put_prose(document, item, "rest", *text + title_length);
    }
    vs_document_clear(&words);
}

void vs_put_causes(const vs_section_context *context, json_t *parent)
{
    static const char *const summaries[] = {
        [VS_CAUSE_NONE] = "Neither the requests nor the allocator changed the peak.",
        [VS_CAUSE_REQUESTS] =
            "The change comes from what the program requests, not from the allocator.",
        [VS_CAUSE_ALLOCATOR] =
            "The change comes from the allocator, not from what the program requests.",
        [VS_CAUSE_BOTH] =
            "The change comes both from what the program requests and from the allocator.",
        [VS_CAUSE_LIMIT] = "The change comes from the capacity or the limit.",
        [VS_CAUSE_UNKNOWN] = "The cause could not be found; the notes say why.",
    };
    const vs_pair *pair = context->group->pair;
    if (!pair)
        return;
    json_t *item = vs_put_object(context->document, parent, "causes");
    vs_put_text(context->document, item, "summary", summaries[pair->cause]);
    if (pair->split.known)
        put_split(context->document, item, pair);
    put_sites(context->document, item, pair);
    put_divergence(context->document, item, pair);
}
