/* The sortable tables: of a group's runs, and of a report's groups. */
#include "base/arith.h"
#include "report/page/sections.h"

#define OOM_SORTS_AS 1e9 /* percent */

enum {
    MOST_ROWS_ON_VIEW = 12
};

/* "1,882 to 1,900 MiB" */
static void put_range(vs_document *document, json_t *row, uint64_t low, uint64_t high)
{
    vs_short_text from = vs_size_text(low);
    if (low >= VS_MIB)
        from.text[strcspn(from.text, " ")] = '\0';
    char text[2 * sizeof from + sizeof " to "];
    (void)snprintf(text, sizeof text, "%s to %s", from.text, VS_SIZE(high));
    vs_put_prose(document, row, "range", text);
}

/* Two bars on one scale: reserved bytes, and within them requested bytes. */
static void put_gauge(vs_document *document, json_t *row, const vs_run *run, uint64_t highest)
{
    vs_put_size(document, row, "peak_reserved", run->metrics.peak_reserved);
    vs_put_real(document, row, "reserved_width",
                vs_percent_of(run->metrics.peak_reserved, highest));
    vs_put_real(document, row, "requested_width",
                vs_percent_of(run->metrics.peak_requested, highest));
    double share = vs_fragmentation(&run->metrics);
    vs_put_figure(document, row, "fragmentation", 100 * share, vs_percent_text(share).text);
    vs_put_text(document, row, "grade", vs_trust_name(run));
    uint64_t low;
    uint64_t high;
    vs_run_range(run, &low, &high);
    if (vs_depends_on_order(run) && low < high)
        put_range(document, row, low, high);
}

static void put_change(vs_document *document, json_t *row, const vs_run *base, const vs_run *run)
{
    vs_short_text text = vs_change_text(run, base);
    bool is_percentage = strchr(text.text, '%') && base->metrics.peak_reserved;
    double percent =
        is_percentage ? vs_percent_of(run->metrics.peak_reserved, base->metrics.peak_reserved) - 100
                      : 0;
    const char *mood = percent < -1 || vs_equal(text.text, "fits") ? "better"
                       : percent > 1                               ? "worse"
                       : is_percentage                             ? ""
                                                                   : "zero";
    bool fails = vs_equal(text.text, "OOM");
    vs_put_figure(document, row, "change", fails ? OOM_SORTS_AS : percent,
                  fails ? "out of memory" : text.text);
    vs_put_text(document, row, "mood", fails ? "failed" : mood);
}

static void put_run_row(const vs_section_context *context, json_t *row, const vs_run *run,
                        uint64_t highest)
{
    vs_document *document = context->document;
    const vs_metrics *metrics = &run->metrics;
    vs_put_run_name(context, row, run);
    put_gauge(document, row, run, highest);
    put_change(document, row, context->group->runs.items[0], run);
    vs_put_size(document, row, "peak_allocated", metrics->peak_allocated);
    vs_put_count(document, row, "driver_calls", metrics->device_allocs + metrics->device_frees);
    vs_put_count(document, row, "syncs", metrics->syncs);
    vs_put_count(document, row, "retries", metrics->retries);
}

void vs_put_run_table(const vs_section_context *context, json_t *parent)
{
    const vs_run_group *group = context->group;
    uint64_t highest = 0;
    bool has_ranges = false;
    VS_EACH (run, &group->runs) {
        highest = vs_max(highest, (*run)->metrics.peak_reserved);
        has_ranges |= vs_depends_on_order(*run);
    }
    json_t *table = vs_put_object(context->document, parent, "table");
    json_t *rows = vs_put_list(context->document, table, "rows");
    VS_EACH (run, &group->runs)
        put_run_row(context, vs_put_object(context->document, rows, NULL), *run, highest);
    vs_put_run_name(context, vs_put_object(context->document, table, "base"), group->runs.items[0]);
    if (group->runs.count > MOST_ROWS_ON_VIEW)
        vs_put_text(context->document, table, "tall", VS_COUNT(group->runs.count));
    vs_put_flag(context->document, table, "has_ranges", has_ranges);
    vs_put_flag(context->document, table, "several", group->runs.count > 1);
    vs_put_flag(context->document, table, "has_changes",
                group->runs.count > 1 || group->runs.items[0]->oom);
    vs_put_flag(context->document, table, "some_unplotted",
                group->detail_count > 0 && group->runs.count > group->detail_count);
}

static void put_trend(vs_document *document, json_t *row, const vs_comparison *comparison,
                      const vs_pair *pair)
{
    vs_put_text(document, row, "verdict", vs_trend_name(pair->verdict));
    vs_put_flag(document, row, "depends_on_order", pair->depends_on_order);
    vs_put_text(document, row, "cause",
                pair->cause == VS_CAUSE_NONE ? "" : vs_cause_name(pair->cause));
    vs_put_rules(document, row, "broken_rules", comparison, pair->broken_rules);
}

static void put_group_row(vs_document *document, json_t *row, const vs_run_group *group,
                          uint64_t highest)
{
    const vs_run *subject = vs_subject_of(group);
    vs_put_text(document, row, "name", vs_name_of_run(subject));
    vs_put_format(document, row, "aside", "GPU %d · %s%s%s", subject->spec.gpu,
                  vs_label_of(subject), *vs_label_of(subject) ? " · " : "", subject->policy);
    put_gauge(document, row, subject, highest);
    put_change(document, row, vs_origin_of(group), subject);
    vs_put_count(document, row, "run_count", group->runs.count);
}

static void put_unpaired(vs_document *document, json_t *parent, const vs_comparison *comparison)
{
    json_t *list = vs_put_list(document, parent, "unpaired");
    for (size_t i = 0; i < comparison->unpaired_count; i++) {
        const vs_unpaired *lone = &comparison->unpaired[i];
        json_t *item = vs_put_object(document, list, NULL);
        vs_put_rules(document, item, "broken_rules", comparison, lone->broken_rules);
        vs_put_format(document, item, "text", "%s, GPU %d, %s: %s the %s side",
                      vs_name_of_run(lone->run), lone->run->spec.gpu, lone->run->policy,
                      lone->superseded ? "superseded by a later run on" : "only on",
                      lone->side == VS_BASE ? "base" : "new");
    }
    vs_put_flag(document, parent, "has_unpaired", comparison->unpaired_count > 0);
}

void vs_put_overview(vs_document *document, json_t *parent, const vs_details *all)
{
    if (all->comparison)
        put_unpaired(document, parent, all->comparison);
    if (all->groups.count < 2)
        return;
    uint64_t highest = 0;
    size_t drawn = 0;
    bool has_changes = false;
    VS_EACH (group, &all->groups) {
        const vs_run *subject = vs_subject_of(group);
        highest = vs_max(highest, subject->metrics.peak_reserved);
        has_changes |= subject->oom || subject != group->runs.items[0];
    }
    json_t *overview = vs_put_object(document, parent, "overview");
    json_t *rows = vs_put_list(document, overview, "rows");
    VS_EACH (group, &all->groups) {
        json_t *row = vs_put_object(document, rows, NULL);
        put_group_row(document, row, group, highest);
        if (all->comparison)
            put_trend(document, row, all->comparison, group->pair);
        if (vs_is_drawn(all, group))
            vs_put_number(document, row, "group", ++drawn);
    }
    vs_put_flag(document, overview, "has_changes", has_changes);
    vs_put_flag(document, overview, "of_pairs", all->comparison);
    vs_put_flag(document, overview, "some_undrawn", drawn < all->groups.count);
}
