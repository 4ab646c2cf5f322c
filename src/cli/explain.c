#include "base/number.h"
#include "base/text.h"
#include "cli/cli.h"

enum {
    DEFAULT_TOP = 5,
    MOST_TOP = 1000000
};

static const vs_flag at_flag = {"at", 0, "MOMENT", "oom, peak, end, an event's number or a mark"};
static const vs_flag top_flag = {"top", 0, "N", "how many source lines to list; default 5"};
static const vs_flag stacks_flag = {"stacks", 0, NULL, "show the whole stack of each line listed"};
static const vs_flag no_advice_flag = {"no-advice", 0, NULL, "do not replay changes to advise on"};

static const vs_flag fail_on_flag = {"fail-on", 0, "leak",
                                     "exit with 1 unless it is shown not to leak"};

/* "mark:" reaches a mark whose name reads like another moment. */
static void read_moment(const char *word, vs_explain_options *options)
{
    for (vs_moment moment = VS_AT_OOM; moment <= VS_AT_END; moment++) {
        if (vs_equal(word, vs_moment_name(moment))) {
            options->at = moment;
            return;
        }
    }
    options->at = vs_parse_integer(word, &options->event) ? VS_AT_EVENT : VS_AT_MARK;
    options->mark = vs_starts_with(word, "mark:") ? word + strlen("mark:") : word;
}

static void gate_on_leaks(vs_cli *cli, const vs_explanations *explanations)
{
    bool passes = explanations->count > 0;
    VS_EACH (item, explanations) {
        const vs_growth *growth = &(*item)->growth;
        if (!growth->is_judged)
            vs_cli_note("GPU %d has too few steps for a verdict on leaks; record five or more",
                        (*item)->gpu);
        passes &= growth->is_judged && !vs_growth_leaks(growth);
    }
    if (!passes)
        cli->exit_status = VS_EXIT_CHECK_FAILED;
}

/* The answer names the ranks that leak, and those that are absent. */
static void gate_job_on_leaks(vs_cli *cli, const vs_job *job)
{
    bool passes = vs_job_is_whole(job);
    bool has_noted = false;
    for (const vs_rank *rank = job->ranks; rank < job->ranks + job->rank_count; rank++) {
        if (rank->has_too_few_steps && !has_noted)
            vs_cli_note("rank %d has too few steps for a verdict on leaks; record five or more",
                        rank->rank);
        has_noted |= rank->has_too_few_steps;
        passes &= !rank->has_too_few_steps && !rank->leaks;
    }
    if (!passes && cli->exit_status == VS_EXIT_DONE)
        cli->exit_status = VS_EXIT_CHECK_FAILED;
}

static bool bears_on_answer(const vs_flag *flag)
{
    return flag != &vs_flag_output && flag != &vs_flag_format && flag != &vs_flag_db &&
           flag != &vs_flag_no_db;
}

/* The command at the end repeats the flags. */
static vs_status print_briefly(vs_cli *cli, vs_job *job)
{
    char **words = vs_zeroed(cli->given.count, sizeof *words);
    size_t count = 0;
    bool ok = words != NULL;
    VS_EACH (given, &cli->given) {
        if (!ok || !bears_on_answer(given->flag))
            continue;
        words[count] = given->flag->value ? vs_format("--%s=%s", given->flag->name, given->value)
                                          : vs_format("--%s", given->flag->name);
        ok = words[count++] != NULL;
    }
    vs_document *document = NULL;
    vs_status status =
        ok ? vs_brief_job_document(job, (const char *const *)words, count, &document, &cli->error)
           : vs_fail_no_memory(&cli->error);
    while (count > 0)
        free(words[--count]);
    free(words);
    vs_job_free(job);
    return vs_cli_print(cli, document, status);
}

static vs_status run(vs_cli *cli)
{
    vs_explain_options options = {.with_stacks = vs_cli_has(cli, &stacks_flag),
                                  .skips_advice = vs_cli_has(cli, &no_advice_flag)};
    if (vs_cli_has(cli, &at_flag))
        read_moment(vs_cli_value(cli, &at_flag), &options);
    uint64_t top = DEFAULT_TOP;
    VS_TRY(vs_cli_integer(cli, &top_flag, MOST_TOP, &top));

    const char *rule = vs_cli_value(cli, &fail_on_flag);
    if (rule && !vs_equal(rule, "leak"))
        return vs_cli_usage(
            cli, "explain has one rule, --fail-on leak; `vramsim compare` has the others");

    if (vs_cli_is_job(cli)) {
        vs_job *job;
        VS_TRY(vs_explain_job(&cli->batch, &options, &job, &cli->error));
        if (rule)
            gate_job_on_leaks(cli, job);
        bool wants_lines = options.with_stacks || vs_cli_has(cli, &top_flag);
        return wants_lines ? vs_cli_print_job(cli, job, top) : print_briefly(cli, job);
    }
    vs_explanations *explanations;
    vs_document *document;
    VS_TRY(vs_explain(&cli->batch, &options, &explanations, &cli->error));
    for (size_t i = 0; i < explanations->note_count; i++)
        vs_cli_note("%s", explanations->notes[i]);
    if (rule)
        gate_on_leaks(cli, explanations);
    vs_status status = vs_explanations_document(explanations, top, &document, &cli->error);
    vs_explanations_free(explanations);
    return vs_cli_print(cli, document, status);
}

const vs_command vs_explain_command = {
    .name = "explain",
    .summary = "say where the memory is, and why a request failed",
    .operands = "TRACE...|FOLDER|LOG [--at MOMENT]",
    .description = "Looks at each GPU at its out-of-memory error, or else at its peak: what the\n"
                   "reserved bytes are used for, which source lines hold them, and whether they\n"
                   "grow from step to step. It advises only what helps in a replay. With\n"
                   "--capacity or -p it explains what would happen on another card or setting.\n"
                   "Given a log, as a file or through a pipe, it explains PyTorch's out-of-memory\n"
                   "error, memory_summary() or memory_stats() in it.",
    .example = "vramsim explain snapshot.pickle\n"
               "vramsim explain snapshot.pickle --at end --stacks\n"
               "vramsim explain error.txt",
    .flags = (const vs_flag *const[]){&at_flag, &top_flag, &stacks_flag, &no_advice_flag,
                                      &fail_on_flag, &vs_flag_policy, VS_LIMIT_FLAGS,
                                      &vs_flag_what_if, &vs_flag_profile, &vs_flag_output, NULL},
    .fewest_operands = 1,
    .most_operands = VS_MANY,
    .ignores = VS_IGNORES_DATABASE,
    .reads_pipe = true,
    .run = run,
};
