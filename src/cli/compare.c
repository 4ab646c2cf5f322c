#include "cli/drawing.h"

enum {
    DEFAULT_TOP = 3,
    DEFAULT_SITES = 5,
    MOST_LISTED = 1000000
};

static const vs_flag base_flag = {"base", 0, "POLICY",
                                  "the policy to start from; default recorded"};
static const vs_flag new_flag = {"new", 0, "POLICY", "the policy to compare with it"};
static const vs_flag rule_flag = {"fail-on", 0, "RULE", "exit with 1 if this holds; repeatable"};
static const vs_flag top_flag = {"top", 0, "N", "how many changed pairs to explain; default 3"};
static const vs_flag sites_flag = {"sites", 0, "N", "how many source lines to list; default 5"};

static vs_status answer(vs_cli *cli, const vs_comparison *comparison,
                        const vs_comparison_style *style)
{
    if (comparison->pair_count == 0 && cli->exit_status != VS_EXIT_DONE)
        return VS_OK;
    vs_document *document;
    VS_TRY(vs_comparison_document(comparison, style, &document, &cli->error));
    if (comparison->gate_failed && cli->exit_status == VS_EXIT_DONE)
        cli->exit_status = VS_EXIT_CHECK_FAILED;
    return vs_cli_print(cli, document,
                        vs_cli_draw(cli, document, (vs_detail_options){.comparison = comparison}));
}

static vs_status run(vs_cli *cli)
{
    vs_rule rules[VS_RULE_LIMIT];
    vs_compare_options options = {rules, vs_cli_count(cli, &rule_flag),
                                  vs_cli_value(cli, &base_flag), vs_cli_value(cli, &new_flag),
                                  .keeps_traces = vs_cli_draws(cli)};
    if (options.rule_count > VS_RULE_LIMIT)
        return vs_cli_usage(cli, "--fail-on can be given at most %d times", VS_RULE_LIMIT);
    for (size_t i = 0; i < options.rule_count; i++)
        VS_TRY(vs_rule_parse(vs_cli_value_at(cli, &rule_flag, i), &rules[i], &cli->error));
    vs_comparison_style style = {DEFAULT_TOP, DEFAULT_SITES, cli->format};
    VS_TRY(vs_cli_integer(cli, &top_flag, MOST_LISTED, &style.most_explained));
    VS_TRY(vs_cli_integer(cli, &sites_flag, MOST_LISTED, &style.most_sites));
    VS_TRY(vs_cli_check_drawing(cli));

    vs_comparison *comparison;
    cli->batch.on_failure = vs_cli_on_failure;
    VS_TRY(vs_find_comparison(&cli->batch, &options, &comparison, &cli->error));
    vs_status status = answer(cli, comparison, &style);
    vs_comparison_free(comparison);
    return status;
}

const vs_command vs_compare_command = {
    .name = "compare",
    .summary = "say what changed between two versions, and why; gate on it",
    .operands = "BASE NEW [--fail-on RULE]...\n"
                "TRACE... --base POLICY --new POLICY [--fail-on RULE]...",
    .description =
        "Compares two labels in the database, two trace files, or one of each; or two\n"
        "policies over a suite of traces. It splits each change between the program's\n"
        "requests and the allocator, and names the lines or the placements behind it.\n"
        "A RULE is METRIC>+PERCENT%, METRIC>+CHANGE, METRIC>BOUND or oom. The exit status\n"
        "is 1 if one is broken. A run that is out of memory, missing, or cannot be\n"
        "judged breaks them all. Nothing is stored.",
    .example = "vramsim compare before.pickle after.pickle -o change.html\n"
               "vramsim compare main my-branch --fail-on 'peak_reserved>+5%'\n"
               "vramsim compare *.pickle --base torch@2.11 --new torch@2.13",
    .flags = (const vs_flag *const[]){&rule_flag, &base_flag, &new_flag, &top_flag, &sites_flag,
                                      &vs_flag_policy, &vs_flag_name, VS_LIMIT_FLAGS,
                                      &vs_flag_what_if, &vs_flag_plot, &vs_flag_output, NULL},
    .fewest_operands = 1,
    .most_operands = VS_MANY,
    .speaks_tap = true,
    .draws = true,
    .run = run,
};
