#include "cli/drawing.h"

#include "base/file.h"
#include "base/intern.h"
#include "base/text.h"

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

vs_status vs_cli_check_plot(vs_cli *cli)
{
    vs_plot unused = VS_PLOT_TIMELINE;
    return choose_plot(cli, &unused);
}

/* `seen` numbers the chapters. */
static bool add_run(vs_report *report, vs_interner *seen, const vs_run *run)
{
    char *key = vs_format("%d %s", run->gpu, run->workload ? run->workload : run->trace);
    uint32_t number = key ? vs_intern(seen, key, strlen(key)) : VS_NONE;
    free(key);
    if (number == VS_NONE)
        return false;
    if (number == report->chapters.count && !VS_PUSH(&report->chapters, (vs_chapter){0}))
        return false;
    return VS_PUSH(&report->chapters.items[number].runs, run);
}

vs_status vs_report_add_runs(vs_report *report, const vs_run_list *runs, vs_error *error)
{
    vs_interner seen = {0};
    bool added = true;
    for (size_t i = 0; added && i < runs->count; i++)
        added = add_run(report, &seen, runs->items[i]);
    vs_interner_clear(&seen);
    return added ? VS_OK : vs_fail_no_memory(error);
}

static vs_status check_one_chapter(vs_cli *cli, const vs_report *report)
{
    if (report->chapters.count == 1)
        return VS_OK;
    if (report->chapters.count == 0)
        return vs_cli_usage(cli, "there is nothing to draw");
    return vs_cli_usage(cli,
                        "an SVG file shows one %s, and there are %zu; narrow them down with "
                        "--name, --gpu or -p, or write HTML",
                        report->comparison ? "pair" : "workload on one GPU",
                        report->chapters.count);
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

vs_status vs_cli_draw(vs_cli *cli, vs_report *report, const vs_archive *archive, vs_plot usual)
{
    bool is_plot = cli->format == VS_FORMAT_SVG;
    VS_TRY(choose_plot(cli, &usual));
    if (is_plot)
        VS_TRY(check_one_chapter(cli, report));
    if (archive)
        VS_TRY(vs_portray(cli, report, archive));

    vs_buffer text = {0};
    vs_status status = is_plot ? vs_render_plot(report->chapters.items, usual, &text, &cli->error)
                               : vs_render_page(report, &text, &cli->error);
    if (status == VS_OK)
        status = deliver(cli, &text);
    vs_buffer_clear(&text);
    return status;
}

void vs_report_clear(vs_report *report)
{
    VS_EACH (chapter, &report->chapters) {
        for (size_t i = 0; i < chapter->portrait_count; i++) {
            free(chapter->portraits[i].samples.items);
            free(chapter->portraits[i].obstacle);
            vs_explanation_free(chapter->portraits[i].explanation);
        }
        free(chapter->runs.items);
    }
    free(report->chapters.items);
    *report = (vs_report){0};
}
