#include "cli/drawing.h"
#include "cli/filter.h"

#define USUAL_PAGE "vramsim-report.html"

static const vs_flag flag_label = {"label", 0, "NAME",
                                   "only runs with this label; repeat it for a history"};
static const vs_flag flag_policy = {"policy", 'p', "POLICY",
                                    "only runs of this policy; repeatable, @VERSION optional"};

static vs_status select_runs(vs_cli *cli, vs_store *store, vs_run_list *runs)
{
    vs_run_selection selection = {.label_count = vs_cli_count(cli, &flag_label),
                                  .policy_count = vs_cli_count(cli, &flag_policy)};
    VS_TRY(vs_cli_read_filter(cli, &selection.filter));
    selection.labels = vs_cli_values(cli, &flag_label);
    selection.policies = vs_cli_values(cli, &flag_policy);
    vs_status status = selection.labels && selection.policies
                           ? vs_store_find_each(store, &selection, runs, &cli->error)
                           : vs_fail_no_memory(&cli->error);
    free((void *)selection.labels);
    free((void *)selection.policies);
    return status;
}

/* A page is of no use on a terminal, so it goes to a file unless it is asked for by --format. */
static vs_status show(vs_cli *cli, vs_store *store, const vs_run_list *runs)
{
    bool takes_usual_file = !vs_cli_has(cli, &vs_flag_output) && !vs_cli_has(cli, &vs_flag_format);
    if (takes_usual_file && !VS_PUSH(&cli->given, (vs_given){&vs_flag_output, USUAL_PAGE}))
        return vs_fail_no_memory(&cli->error);
    if (takes_usual_file)
        VS_TRY(vs_cli_protect_inputs(cli, 0, USUAL_PAGE));
    vs_detail_options drawing = {.runs = runs, .store = store};
    vs_document *document;
    VS_TRY(vs_runs_document(runs, VS_RUNS_SIDE_BY_SIDE, &document, &cli->error));
    VS_TRY(vs_cli_print(cli, document, vs_cli_draw(cli, document, drawing)));
    if (takes_usual_file)
        vs_cli_note("wrote " USUAL_PAGE);
    return VS_OK;
}

static vs_status replay_operands(vs_cli *cli, vs_run_list *runs)
{
    if (vs_cli_has(cli, &flag_label) || vs_cli_has(cli, &vs_filter_device) ||
        vs_cli_has(cli, &vs_filter_status))
        return vs_cli_usage(cli,
                            "--label, --device and --status select stored runs, so they cannot "
                            "go with a trace");
    vs_batch batch = cli->batch;
    batch.policies = vs_cli_values(cli, &flag_policy);
    batch.policy_count = vs_cli_count(cli, &flag_policy);
    batch.workload = vs_cli_value(cli, &vs_filter_workload);
    batch.database = NULL;
    batch.on_failure = vs_cli_on_failure;
    vs_status status = batch.policies ? vs_replay_batch(&batch, NULL, runs, &cli->error)
                                      : vs_fail_no_memory(&cli->error);
    free((void *)batch.policies);
    return status;
}

static vs_status run(vs_cli *cli)
{
    vs_store *store = NULL;
    VS_TRY(vs_cli_check_drawing(cli));
    if (cli->operands.count == 0)
        VS_TRY(vs_cli_open_store(cli, VS_STORE_READ, &store));
    vs_run_list runs = {0};
    vs_status status = store ? select_runs(cli, store, &runs) : replay_operands(cli, &runs);
    if (status == VS_OK && runs.count > 0)
        status = show(cli, store, &runs);
    vs_run_list_clear(&runs);
    vs_store_close(store);
    return status;
}

const vs_command vs_report_command = {
    .name = "report",
    .summary = "draw stored runs as an HTML page, or as a plot in SVG",
    .operands = "[TRACE...|FOLDER] [-o FILE]",
    .description =
        "Draws the stored runs that match the filters, or the traces named. The page is\n"
        "one file that works offline; with no -o it is " USUAL_PAGE ".\n"
        "-o FILE.svg writes one plot instead. Other formats give the table of `replay`.",
    .example = "vramsim replay snapshot.pickle\n"
               "vramsim report -o report.html\n"
               "vramsim report --name snapshot --plot map -o map.svg",
    .flags =
        (const vs_flag *const[]){&flag_label, &vs_filter_workload, &flag_policy, &vs_filter_device,
                                 &vs_filter_status, &vs_flag_plot, &vs_flag_output, NULL},
    .most_operands = VS_MANY,
    .draws = true,
    .usual_format = VS_FORMAT_HTML,
    .ignores = VS_IGNORES_NO_DB,
    .run = run,
};
