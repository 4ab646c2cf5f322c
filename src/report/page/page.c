/* Puts the sections together, as a page or as one plot. */
#include "base/arith.h"
#include "report/page/sections.h"

/* Of an SVG file, in pixels. */
enum {
    PLOT_TOP = 102,
    PLOT_MARGIN = 24,
    KEY_HEIGHT = 24,
    KEY_WIDTH = 450,
    KEY_COLUMNS = 2,
    LONGEST_KEY = 48, /* characters */
    LONGEST_SUBTITLE = 130
};

/* What all the runs of a group have in common. */
static void append_facts(vs_buffer *out, const vs_run_group *group)
{
    const vs_run *first = group->runs.items[0];
    bool same_events = true;
    bool same_label = true;
    bool same_limits = true;
    VS_EACH (run, &group->runs) {
        same_events &= (*run)->events == first->events;
        same_label &= vs_equal(vs_label_of(*run), vs_label_of(first));
        same_limits &= vs_same_limits(*run, first);
    }
    vs_buffer_puts(out, vs_name_of_run(first));
    if (group->pair && !vs_equal(vs_name_of_run(first), vs_name_of_run(group->pair->runs[VS_NEW])))
        vs_buffer_printf(out, " → %s", vs_name_of_run(group->pair->runs[VS_NEW]));
    if (same_label && *vs_label_of(first))
        vs_buffer_printf(out, " · %s", vs_label_of(first));
    vs_buffer_printf(out, " · GPU %d", first->spec.gpu);
    if (same_events)
        vs_buffer_printf(out, " · %s event%s", VS_COUNT(first->events), vs_plural(first->events));
    if (same_limits && (first->spec.capacity || first->spec.limit)) {
        vs_buffer_puts(out, " · ");
        vs_append_limits(out, first);
    }
}

/* A page */

static void put_facts(vs_document *document, json_t *item, const vs_run_group *group)
{
    vs_buffer facts = {0};
    append_facts(&facts, group);
    vs_put_buffer(document, item, "facts", &facts);
}

static void put_sections(const vs_section_context *context, json_t *item)
{
    vs_put_causes(context, item);
    vs_put_history(context, item);
    vs_put_run_table(context, item);
    vs_put_measured(context, item);
    if (context->group->detail_count) {
        vs_put_live_difference(context, item);
        vs_put_live_memory(context, item);
        vs_put_timeline(context, item);
        vs_put_insides(context, item);
    }
    vs_put_notes(context, item);
}

/* A lone group lends its opening to the page, unless the command has one of its own. */
static void put_group(vs_document *document, json_t *list, const vs_details *all,
                      const vs_run_group *group, json_t *opening)
{
    vs_section_context context = {document, group, vs_telling_traits(group)};
    json_t *item = vs_put_object(document, list, NULL);
    vs_put_number(document, item, "group", json_array_size(list));
    if (all->groups.count > 1)
        opening = vs_put_object(document, item, "group_opening");
    put_facts(document, opening, group);
    if (all->groups.count > 1 || (!all->comparison && !all->history))
        vs_put_finding(&context, opening);
    put_sections(&context, item);
}

static void put_page(vs_document *page, const vs_details *all, const vs_document *answer)
{
    size_t count = all->groups.count;
    json_t *opening = vs_put_object(page, page->json, "opening");
    vs_put_text(page, page->json, "genre",
                all->comparison ? "Comparison"
                : all->history  ? "History"
                                : "Report");
    vs_put_number(page, page->json, "level", count > 1 ? 3 : 2);
    vs_put_format(page, opening, "facts", "%s %s", VS_COUNT(count), vs_groups_noun(all));
    if (count > 1 || answer)
        vs_put_overall_finding(page, opening, all, answer);
    vs_put_overview(page, page->json, all);
    VS_EACH (group, &all->groups) {
        if (vs_is_drawn(all, group))
            put_group(page, page->list, all, group, opening);
    }
}

/* A plot */

static void put_breakdown_bars(vs_document *document, const vs_explanation *explanation)
{
    vs_bar bars[VS_SHARE_COUNT];
    vs_short_text sizes[VS_SHARE_COUNT];
    size_t count = 0;
    uint64_t from = 0;
    for (vs_share share = 0; share < VS_SHARE_COUNT; from += explanation->breakdown[share++]) {
        uint64_t size = explanation->breakdown[share];
        sizes[share] = vs_size_text(size);
        if (size)
            bars[count++] = (vs_bar){vs_share_label(share), sizes[share].text, vs_share_name(share),
                                     from, from + size};
    }
    vs_put_bars(document, document->json, bars, count);
}

/* Returns the values of the plot, or NULL if the group lacks what it shows. */
static json_t *put_plot(const vs_section_context *context, vs_plot plot,
                        const vs_explanation *explanation)
{
    vs_document *document = context->document;
    json_t *root = document->json;
    switch (plot) {
    case VS_PLOT_TIMELINE:
        vs_put_timeline(context, root);
        return json_object_get(root, "timeline");
    case VS_PLOT_PEAKS:
        vs_put_peak_bars(context, root);
        return json_object_get(root, "bars");
    case VS_PLOT_MAP:
        if (explanation) {
            vs_put_map(document, root, explanation);
            vs_put_breakdown(document, root, explanation);
        }
        return json_object_get(root, "map");
    case VS_PLOT_BREAKDOWN:
        if (explanation)
            put_breakdown_bars(document, explanation);
        return json_object_get(root, "bars");
    case VS_PLOT_HISTORY:
        vs_put_history(context, root);
        return json_object_get(root, "history");
    default:
        vs_put_causes(context, root);
        return json_object_get(json_object_get(root, "causes"), "bars");
    }
}

/* Sets out a key for each item of `list`, from `y` down. Returns where they end. */
static double put_keys(vs_document *document, const json_t *list, const char *name_key, double y)
{
    size_t index;
    json_t *item;
    json_array_foreach (list, index, item) {
        const char *name = json_string_value(json_object_get(item, name_key));
        size_t row = index / KEY_COLUMNS;
        vs_put_shortened(document, item, "key", name ? name : "", LONGEST_KEY);
        vs_put_number(document, item, "key_x", index % KEY_COLUMNS * KEY_WIDTH);
        vs_put_real(document, item, "key_y", y + KEY_HEIGHT * (double)(row + 1));
    }
    size_t rows = (json_array_size(list) + KEY_COLUMNS - 1) / KEY_COLUMNS;
    return y + KEY_HEIGHT * (double)rows;
}

static void put_frame(const vs_section_context *context, vs_plot plot, const vs_run_detail *subject,
                      const json_t *values)
{
    static const char *const titles[] = {
        [VS_PLOT_TIMELINE] = "Memory over time", [VS_PLOT_PEAKS] = "Peak reserved",
        [VS_PLOT_MAP] = "Segments and blocks",   [VS_PLOT_BREAKDOWN] = "What is reserved",
        [VS_PLOT_HISTORY] = "History of ",       [VS_PLOT_CAUSES] = "Why peak reserved changed",
    };
    vs_document *document = context->document;
    vs_buffer facts = {0};
    append_facts(&facts, context->group);
    const char *ending =
        plot == VS_PLOT_HISTORY ? json_string_value(json_object_get(values, "quantity")) : "";
    if (plot == VS_PLOT_MAP || plot == VS_PLOT_BREAKDOWN) {
        ending = subject->explanation->at == VS_AT_OOM ? " at the failure" : " at the peak";
        vs_buffer_printf(&facts, " · %s", subject->run->spec.allocator);
    }
    if (plot == VS_PLOT_MAP || plot == VS_PLOT_BREAKDOWN)
        vs_put_grade(document, document->json, &(const vs_run *){subject->explanation->run}, 1);
    else
        vs_put_grade(document, document->json, context->group->runs.items,
                     context->group->runs.count);
    vs_put_format(document, document->json, "title", "%s%s", titles[plot], ending);
    vs_put_shortened(document, document->json, "subtitle", vs_buffer_text(&facts),
                     LONGEST_SUBTITLE);
    document->failed |= facts.failed;
    vs_buffer_clear(&facts);

    double bottom = json_number_value(json_object_get(values, "height"));
    bottom = put_keys(document, json_object_get(values, "lines"), "name", bottom);
    bottom = put_keys(document, json_object_get(document->json, "shares"), "label", bottom);
    vs_put_number(document, document->json, "top", PLOT_TOP);
    vs_put_real(document, document->json, "whole_height", PLOT_TOP + bottom + PLOT_MARGIN);
}

static const char *lack_of(vs_plot plot, const vs_run_detail *subject)
{
    if (plot == VS_PLOT_HISTORY)
        return "it needs runs under two or more labels, or of two or more releases";
    if (plot == VS_PLOT_TIMELINE && subject)
        return "the trace has no events; --plot map shows what it holds";
    if (plot == VS_PLOT_CAUSES)
        return "it needs a comparison of two runs that finish and can be replayed";
    return subject && subject->obstacle ? subject->obstacle : "there is no run to look into";
}

static vs_status put_framed_plot(vs_document *values, const vs_run_group *group, vs_plot plot,
                                 vs_error *error)
{
    vs_section_context context = {values, group, vs_telling_traits(group)};
    const vs_run_detail *subject = vs_detail_of(group, vs_subject_of(group));
    const json_t *shapes = subject || plot == VS_PLOT_HISTORY
                               ? put_plot(&context, plot, subject ? subject->explanation : NULL)
                               : NULL;
    if (values->failed)
        return vs_fail_no_memory(error);
    if (!shapes)
        return vs_fail(error, VS_BAD_INPUT, "cannot draw the plot '%s': %s", vs_plot_name(plot),
                       lack_of(plot, subject));
    put_frame(&context, plot, subject, shapes);
    return VS_OK;
}

vs_status vs_document_draw(vs_document *document, const vs_details *details, vs_error *error)
{
    vs_document values;
    vs_document_init(&values, "groups");
    vs_status status = VS_OK;
    if (details->plot == VS_PLOT_ALL)
        put_page(&values, details, details->comparison || details->history ? document : NULL);
    else
        status = put_framed_plot(&values, details->groups.items, details->plot, error);
    if (status == VS_OK && values.failed)
        status = vs_fail_no_memory(error);
    if (status == VS_OK) {
        json_t **drawn = details->plot == VS_PLOT_ALL ? &document->page : &document->plot;
        json_decref(*drawn);
        *drawn = json_incref(values.json);
    }
    vs_document_clear(&values);
    return status;
}

vs_status vs_document_append_plots(vs_document *document, const vs_details *details,
                                   vs_error *error)
{
    VS_TRY(vs_document_draw(document, details, error));
    json_object_del(document->page, "opening");
    json_decref(document->figure);
    document->figure = document->page;
    document->page = NULL;
    return VS_OK;
}
