#include "cli/cli.h"

static const vs_flag only_flag = {"only", 0, NULL, "rank only the policies named with -p"};
static const vs_flag *const FLAGS[] = {&vs_flag_policy, &only_flag, &vs_flag_profile,
                                       &vs_flag_output, NULL};

static vs_status run(vs_cli *cli)
{
    vs_leaderboard_options options = {.only_named = vs_cli_has(cli, &only_flag)};
    vs_leaderboard *leaderboard;
    vs_document *document;
    VS_TRY(vs_find_leaderboard(&cli->batch, &options, &leaderboard, &cli->error));
    vs_status status = vs_leaderboard_document(leaderboard, &document, &cli->error);
    vs_leaderboard_free(leaderboard);
    return vs_cli_print(cli, document, status);
}

const vs_command vs_leaderboard_command = {
    .name = "leaderboard",
    .summary = "rank policies over many traces",
    .operands = "TRACE...|FOLDER [-p POLICY]... [--only]",
    .description =
        "Ranks policies by the smallest card that they need, and gives their efficiency,\n"
        "syncs and driver time. Those named with -p join PyTorch's defaults, expandable\n"
        "segments, cuda-async and paged. HTML adds a plot.",
    .example = "vramsim leaderboard traces -p ./mine.so\n"
               "vramsim leaderboard traces -p offline -o board.html",
    .flags = FLAGS,
    .fewest_operands = 1,
    .most_operands = VS_MANY,
    .ignores = VS_IGNORES_DATABASE,
    .run = run,
};
