#include "cli/drawing.h"

#include "base/file.h"
#include "base/intern.h"
#include "base/text.h"
#include "cli/series.h"

const vs_flag vs_flag_plot = {"plot", 0, "PLOT",
                              "for SVG: timeline, peaks, map, breakdown, history or causes"};

static vs_status choose_plot(vs_cli *cli, vs_plot *plot)
{
    const char *word = vs_cli_value(cli, &vs_flag_plot);
    size_t index = *plot;
    if (word && cli->format != VS_FORMAT_SVG)
        return vs_cli_usage(cli, "--plot chooses what an SVG file shows; add -o FILE.svg");
    if (word)
        VS_TRY(vs_cli_choose(cli, &vs_flag_plot, word, VS_PLOT_NAMES, &index));
    *plot = (vs_plot)index;
    return VS_OK;
}

vs_status vs_cli_check_drawing(vs_cli *cli)
{
    static const char *const pictures[] = {".png", ".jpg", ".jpeg", ".pdf"};
    const char *output = vs_cli_value(cli, &vs_flag_output);
    for (size_t i = 0; output && i < VS_COUNT_OF(pictures); i++) {
        if (vs_ends_with(output, pictures[i]))
            return vs_cli_usage(
                cli, "%s: pictures are written as .html or .svg; a browser can print either",
                output);
    }
    vs_plot unused = VS_PLOT_TIMELINE;
    return choose_plot(cli, &unused);
}

/* `seen` numbers the groups. */
static bool add_run(vs_report *report, vs_interner *seen, const vs_run *run)
{
    char *key = vs_format("%d %s", run->gpu, run->workload ? run->workload : run->trace);
    uint32_t number = key ? vs_intern(seen, key, strlen(key)) : VS_NONE;
    free(key);
    if (number == VS_NONE)
        return false;
    if (number >= report->groups.count && !VS_PUSH(&report->groups, (vs_run_group){0}))
        return false;
    return VS_PUSH(&report->groups.items[number].runs, run);
}

/* A group for each workload and GPU among the steps' runs, in order of first appearance. */
static vs_status add_groups(vs_report *report, const vs_history_step *steps, size_t count,
                            vs_error *error)
{
    vs_interner seen = {0};
    bool added = true;
    for (const vs_history_step *step = steps; step < steps + count; step++) {
        for (size_t i = 0; added && i < step->runs.count; i++)
            added = add_run(report, &seen, step->runs.items[i]);
    }
    vs_interner_clear(&seen);
    return added ? VS_OK : vs_fail_no_memory(error);
}

static bool add_pair(vs_report *report, const vs_pair *pair)
{
    if (!VS_PUSH(&report->groups, (vs_run_group){.pair = pair}))
        return false;
    vs_run_group *group = &VS_LAST(&report->groups);
    return VS_PUSH(&group->runs, pair->runs[VS_BASE]) && VS_PUSH(&group->runs, pair->runs[VS_NEW]);
}

static vs_status check_one_group(vs_cli *cli, const vs_report *report)
{
    if (report->groups.count == 1)
        return VS_OK;
    if (report->groups.count == 0)
        return vs_cli_usage(cli, "there is nothing to draw");
    return vs_cli_usage(cli,
                        "an SVG file shows one %s, and there are %zu; narrow them down to one, "
                        "as with --name or --gpu, or write HTML",
                        report->comparison ? "pair" : "workload on one GPU", report->groups.count);
}

/* A page is of no use on a terminal, so it goes to a file unless it is asked for by --format. */
static vs_status deliver(vs_cli *cli, const vs_buffer *text)
{
    if (vs_cli_has(cli, &vs_flag_output) || vs_cli_has(cli, &vs_flag_format))
        return vs_cli_write(cli, text);
    VS_TRY(vs_replace_file(VS_USUAL_PAGE, text->items, text->count, &cli->error));
    vs_cli_note("wrote %s", VS_USUAL_PAGE);
    return VS_OK;
}

/* An SVG file shows --plot, or else `usual`. */
static vs_status draw(vs_cli *cli, vs_report *report, const vs_archive *archive, vs_plot usual)
{
    bool is_plot = cli->format == VS_FORMAT_SVG;
    VS_TRY(choose_plot(cli, &usual));
    if (is_plot)
        VS_TRY(check_one_group(cli, report));
    if (!is_plot || usual != VS_PLOT_HISTORY)
        VS_TRY(vs_add_run_details(cli, report, archive));

    vs_buffer text = {0};
    vs_status status = is_plot ? vs_render_plot(report->groups.items, usual, &text, &cli->error)
                               : vs_render_page(report, &text, &cli->error);
    if (status == VS_OK)
        status = deliver(cli, &text);
    vs_buffer_clear(&text);
    return status;
}

/* Frees the groups, but not the runs and results that they point to. */
static void clear_report(vs_report *report)
{
    VS_EACH (group, &report->groups) {
        for (size_t i = 0; i < group->detail_count; i++) {
            free(group->details[i].samples.items);
            free(group->details[i].obstacle);
            vs_explanation_free(group->details[i].explanation);
        }
        free(group->runs.items);
    }
    free(report->groups.items);
}

static vs_status draw_with_series(vs_cli *cli, vs_report *report, const vs_archive *archive)
{
    size_t count = report->groups.count;
    vs_series *series = vs_zeroed(count, sizeof *series);
    if (!series)
        return vs_fail_no_memory(&cli->error);
    vs_status status = VS_OK;
    for (size_t i = 0; status == VS_OK && i < count; i++) {
        status = vs_series_find(&series[i], &report->groups.items[i], &cli->error);
        report->groups.items[i].history = series[i].history;
    }
    if (status == VS_OK)
        status = draw(cli, report, archive, VS_PLOT_TIMELINE);
    for (size_t i = 0; i < count; i++)
        vs_series_clear(&series[i]);
    free(series);
    return status;
}

vs_status vs_cli_draw_runs(vs_cli *cli, const vs_run_list *runs, const vs_archive *archive)
{
    vs_report report = {0};
    vs_status status = add_groups(&report, &(vs_history_step){.runs = *runs}, 1, &cli->error);
    if (status == VS_OK)
        status = draw_with_series(cli, &report, archive);
    clear_report(&report);
    return status;
}

vs_status vs_cli_draw_comparison(vs_cli *cli, const vs_comparison *comparison,
                                 const vs_document *answer, const vs_archive *archive)
{
    vs_report report = {.comparison = comparison, .answer = answer};
    bool added = true;
    for (size_t i = 0; added && i < comparison->pair_count; i++)
        added = add_pair(&report, comparison->worst_first[i]);
    vs_status status =
        added ? draw(cli, &report, archive, VS_PLOT_TIMELINE) : vs_fail_no_memory(&cli->error);
    clear_report(&report);
    return status;
}

vs_status vs_cli_draw_history(vs_cli *cli, const vs_history *history, const vs_document *answer,
                              const vs_archive *archive)
{
    vs_report report = {.history = history, .answer = answer};
    vs_status status = add_groups(&report, history->steps, history->step_count, &cli->error);
    VS_EACH (group, &report.groups)
        group->history = history;
    if (status == VS_OK)
        status = draw(cli, &report, archive, VS_PLOT_HISTORY);
    clear_report(&report);
    return status;
}
