#include "base/arith.h"
#include "base/text.h"
#include "cli/compare_sides.h"
#include "cli/drawing.h"
#include "replay/plan.h"
#include "report/changes/changes.h"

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

typedef struct request {
    vs_cli *cli;
    vs_rule rules[VS_RULE_LIMIT];
    vs_compare_options options;
    vs_comparison_style style;
} request;

static vs_status read_request(vs_cli *cli, request *asked)
{
    size_t count = vs_cli_count(cli, &rule_flag);
    if (count > VS_RULE_LIMIT)
        return vs_cli_usage(cli, "--fail-on can be given at most %d times", VS_RULE_LIMIT);
    for (size_t i = 0; i < count; i++)
        VS_TRY(vs_rule_parse(vs_cli_value_at(cli, &rule_flag, i), &asked->rules[i], &cli->error));
    uint64_t top = DEFAULT_TOP;
    uint64_t sites = DEFAULT_SITES;
    VS_TRY(vs_cli_integer(cli, &top_flag, MOST_LISTED, &top));
    VS_TRY(vs_cli_integer(cli, &sites_flag, MOST_LISTED, &sites));
    VS_TRY(vs_cli_check_drawing(cli));
    asked->cli = cli;
    asked->options = (vs_compare_options){asked->rules, count, .plugin_path = cli->plugin_path,
                                          .workers = cli->workers};
    asked->style = (vs_comparison_style){.most_explained = top, sites, cli->format};
    return VS_OK;
}

static vs_status answer(const request *asked, const vs_comparison *comparison,
                        vs_detail_options drawing)
{
    vs_cli *cli = asked->cli;
    vs_document document;
    vs_document_init(&document, "pairs");
    vs_view_comparison(&document, comparison, &asked->style);
    drawing.comparison = comparison;
    VS_TRY(vs_cli_emit(cli, &document, vs_cli_draw(cli, &document, drawing)));
    if (comparison->gate_failed && cli->exit_status == VS_EXIT_DONE)
        cli->exit_status = VS_EXIT_CHECK_FAILED;
    return VS_OK;
}

/* Two labels or files */

static vs_status compare_operands(request *asked)
{
    vs_cli *cli = asked->cli;
    if (cli->operands.count != VS_SIDE_COUNT)
        return vs_cli_usage(cli,
                            "compare takes two labels or files, BASE and NEW; or any number of "
                            "files with --base POLICY --new POLICY");
    vs_sides sides = {.lender.lock = PTHREAD_MUTEX_INITIALIZER};
    vs_comparison *comparison = NULL;
    asked->style.names[VS_BASE] = cli->operands.items[VS_BASE];
    asked->style.names[VS_NEW] = cli->operands.items[VS_NEW];
    vs_status status = vs_sides_gather(cli, &sides, &asked->options);
    if (status == VS_OK)
        status = vs_compare_runs(sides.runs, &asked->options, &comparison, &cli->error);
    const vs_trace_source *sources = asked->options.sources;
    if (status == VS_OK)
        status = answer(asked, comparison,
                        (vs_detail_options){.store = sides.lender.store,
                                            .sources = {sources[VS_BASE], sources[VS_NEW]}});
    vs_comparison_free(comparison);
    vs_sides_clear(&sides);
    return status;
}

/* Two policies over a suite. Each trace is compared while it is in memory, and then let go. */

typedef struct trial {
    const request *asked;
    vs_comparison **parts; /* one for each operand; NULL where it failed */
    vs_shelf shelf;        /* of the traces, if they are to be drawn */
} trial;

static vs_status replay_in_likely_room(const vs_cli *cli, const vs_trace *trace,
                                       const vs_replay_options *options, vs_run_list *runs,
                                       vs_error *error)
{
    vs_plan plan;
    vs_status status = vs_plan_open(trace, options, &plan, error);
    if (status == VS_OK) {
        status = vs_cli_replay_plan(cli, &plan, runs, error);
    }
    vs_plan_close(&plan);
    return status;
}

/* `recorded` goes first, since it finds the room that the recording had. With more room than that,
 * its rival would seem to mend every failure. */
static vs_status replay_both(const request *asked, const vs_trace *trace, size_t gpu_index,
                             vs_run_list runs[VS_SIDE_COUNT], vs_error *error)
{
    const char *const *policies = asked->style.names;
    vs_pair_side first = vs_equal(policies[VS_NEW], VS_RECORDED) ? VS_NEW : VS_BASE;
    vs_pair_side second = first == VS_NEW ? VS_BASE : VS_NEW;
    vs_replay_options options = asked->cli->replay;
    options.gpu_index = gpu_index;
    options.policy = policies[first];
    VS_TRY(replay_in_likely_room(asked->cli, trace, &options, &runs[first], error));
    options.policy = policies[second];
    if (!vs_equal(options.policy, VS_RECORDED)) {
        options.conditions.capacity = VS_LAST(&runs[first])->spec.capacity;
        options.conditions.limit = VS_LAST(&runs[first])->spec.limit;
    }
    return replay_in_likely_room(asked->cli, trace, &options, &runs[second], error);
}

static vs_status compare_on_trace(void *context, size_t operand, const vs_trace *trace,
                                  const vs_workers *workers, vs_error *error)
{
    const trial *shared = context;
    const request *asked = shared->asked;
    vs_run_list runs[VS_SIDE_COUNT] = {0};
    vs_compare_options options = asked->options;
    vs_status status = vs_shelve(&shared->shelf, operand, trace, error);
    const vs_conditions *given = &asked->cli->replay.conditions;
    options.in_recorded_room = !given->capacity && !given->limit;
    options.workers = *workers;
    options.sources[VS_BASE] = options.sources[VS_NEW] = vs_lend_trace(trace);
    for (size_t gpu = 0; status == VS_OK && gpu < vs_trace_describe(trace).gpu_count; gpu++) {
        if (vs_cli_wants_gpu(asked->cli, trace, gpu))
            status = replay_both(asked, trace, gpu, runs, error);
    }
    if (status == VS_OK)
        status = vs_compare_runs(runs, &options, &shared->parts[operand], error);
    vs_run_list_clear(&runs[VS_BASE]);
    vs_run_list_clear(&runs[VS_NEW]);
    return status;
}

static vs_status join_and_answer(trial *done)
{
    const request *asked = done->asked;
    vs_comparison **parts = done->parts;
    vs_cli *cli = asked->cli;
    size_t first = 0;
    while (first < cli->operands.count && !parts[first])
        first++;
    if (first == cli->operands.count)
        return VS_OK;
    VS_TRY(vs_comparison_join(parts[first], parts + first + 1, cli->operands.count - first - 1,
                              &cli->error));
    vs_trace_source shelved = vs_lend_shelved(&done->shelf);
    return answer(asked, parts[first], (vs_detail_options){.sources = {shelved, shelved}});
}

static vs_status compare_policies(request *asked)
{
    vs_cli *cli = asked->cli;
    const char **policies = asked->style.names;
    policies[VS_BASE] = vs_cli_has(cli, &base_flag) ? vs_cli_value(cli, &base_flag) : VS_RECORDED;
    policies[VS_NEW] = vs_cli_value(cli, &new_flag);
    if (!policies[VS_NEW])
        return vs_cli_usage(cli, "--base needs --new POLICY to compare it with");
    if (vs_cli_has(cli, &vs_flag_policy))
        return vs_cli_usage(cli, "-p cannot go with --base and --new, which name the policies");
    for (int side = 0; side < VS_SIDE_COUNT; side++)
        VS_TRY(vs_policy_check(policies[side], &cli->replay.conditions, &cli->error));

    trial shared = {asked, vs_zeroed(cli->operands.count, sizeof(vs_comparison *))};
    if (!shared.parts)
        return vs_fail_no_memory(&cli->error);
    bool ready = !vs_cli_draws(cli) || vs_shelf_init(&shared.shelf, cli->operands.count);
    vs_status status = ready ? vs_cli_for_each_trace(cli, compare_on_trace, &shared)
                             : vs_fail_no_memory(&cli->error);
    if (status == VS_OK)
        status = join_and_answer(&shared);
    for (size_t i = 0; i < cli->operands.count; i++)
        vs_comparison_free(shared.parts[i]);
    free(shared.parts);
    vs_shelf_clear(&shared.shelf);
    return status;
}

static vs_status run(vs_cli *cli)
{
    request asked;
    VS_TRY(read_request(cli, &asked));
    if (vs_cli_has(cli, &base_flag) || vs_cli_has(cli, &new_flag))
        return compare_policies(&asked);
    return compare_operands(&asked);
}

const vs_command vs_compare_command = {
    .name = "compare",
    .summary = "say what changed between two versions, and why; gate on it",
    .operands = "BASE NEW [--fail-on RULE]...\n"
                "TRACE... --base POLICY --new POLICY [--fail-on RULE]...",
    .description = "Compares two labels in the database, two trace files, or one of each; or two\n"
                   "policies over a suite of traces. It splits each change between the program's\n"
                   "requests and the allocator, and names the lines or the placements behind it.\n"
                   "A RULE is METRIC>+PERCENT%, METRIC>+CHANGE, METRIC>BOUND, oom, any_oom or\n"
                   "missing. The exit status is 1 if a rule is broken, or if there are rules and\n"
                   "nothing to compare. Nothing is stored.",
    .example = "vramsim compare before.pickle after.pickle -o change.html\n"
               "vramsim compare main my-branch --fail-on 'peak_reserved>+5%' --fail-on oom\n"
               "vramsim compare *.pickle --base torch@2.11 --new torch@2.13",
    .flags = (const vs_flag *const[]){&rule_flag, &base_flag, &new_flag, &top_flag, &sites_flag,
                                      &vs_flag_policy, &vs_flag_name, VS_ROOM_FLAGS,
                                      &vs_flag_what_if, &vs_flag_plot, &vs_flag_output, NULL},
    .fewest_operands = 1,
    .most_operands = VS_MANY,
    .speaks_tap = true,
    .draws = true,
    .run = run,
};
