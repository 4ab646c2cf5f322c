#include "base/arith.h"
#include "base/text.h"
#include "cli/cli.h"
#include "replay/pool.h"
#include "report/answers/answers.h"

static const char *const DEFAULT_POLICIES[] = {
    "recorded",   "torch", "torch,expandable_segments:True", "torch,max_split_size_mb:128",
    "cuda-async",
};

static const vs_flag exhaustive_flag = {"exhaustive", 0, NULL,
                                        "try every capacity that could change an answer"};
static const vs_flag *const FLAGS[] = {
    &vs_flag_policy, VS_ROOM_FLAGS, &exhaustive_flag, &vs_flag_what_if, &vs_flag_profile,
    &vs_flag_output, NULL};

typedef struct survey {
    const vs_cli *cli;
    const vs_trace *trace;
    vs_fit_options options;
    bool uses_defaults;
    vs_fit **fits; /* by policy */
} survey;

/* The release of an old trace may lack the option of one of the usual alternatives. */
static vs_status fit_policy(void *context, size_t index, vs_error *error)
{
    const survey *work = context;
    vs_fit_options options = work->options;
    options.replay.policy = work->uses_defaults
                                ? DEFAULT_POLICIES[index]
                                : vs_cli_value_at(work->cli, &vs_flag_policy, index);
    vs_status status = vs_find_fit(work->trace, &options, &work->fits[index], error);
    return status == VS_BAD_INPUT && work->uses_defaults && index > 0 ? VS_OK : status;
}

/* Drops the alternatives that were skipped, or that are the recorded policy again. */
static size_t keep_distinct(vs_fit **fits, size_t count)
{
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (fits[i] && !vs_equal(fits[i]->policy, fits[0]->policy))
            fits[kept++] = fits[i];
        else
            vs_fit_free(fits[i]);
    }
    return kept;
}

static vs_status fit_gpu(vs_cli *cli, const vs_trace *trace, vs_replay_options replay,
                         vs_document *document)
{
    size_t named = vs_cli_count(cli, &vs_flag_policy);
    size_t count = named ? named : VS_COUNT_OF(DEFAULT_POLICIES);
    survey work = {.cli = cli,
                   .trace = trace,
                   .options = {replay, vs_cli_has(cli, &exhaustive_flag)},
                   .uses_defaults = named == 0,
                   .fits = calloc(count, sizeof(vs_fit *))};
    if (!work.fits)
        return vs_fail_no_memory(&cli->error);
    vs_status status = vs_for_each(&cli->workers, count, fit_policy, &work, &cli->error);
    if (status == VS_OK) {
        count = work.uses_defaults ? keep_distinct(work.fits, count) : count;
        vs_view_fits(document, work.fits, count);
    }
    for (size_t i = 0; i < count; i++)
        vs_fit_free(work.fits[i]);
    free(work.fits);
    return status;
}

static vs_status run(vs_cli *cli)
{
    return vs_cli_for_each_gpu(cli, "fits", fit_gpu);
}

const vs_command vs_fit_command = {
    .name = "fit",
    .summary = "find the smallest capacity that a trace fits in",
    .operands = "TRACE [-p POLICY]... [--capacity SIZE]",
    .description = "Finds, to 2 MiB, the smallest capacity in which each policy finishes, and the\n"
                   "one from which every capacity and address order tried does. With --capacity\n"
                   "it says whether that much is enough; the exit status is 0 either way. With no\n"
                   "-p it tries the recorded allocator and the usual alternatives.",
    .example = "vramsim fit snapshot.pickle\n"
               "vramsim fit snapshot.pickle -p recorded --capacity 23GiB",
    .flags = FLAGS,
    .fewest_operands = 1,
    .most_operands = 1,
    .ignores = VS_IGNORES_DATABASE,
    .run = run,
};
