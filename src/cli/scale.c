#include "base/number.h"
#include "base/text.h"
#include "cli/cli.h"

static const vs_flag from_flag = {"from", 0, "A,B[,C]",
                                  "the batch size or length of each trace, in their order"};
static const vs_flag to_flag = {"to", 0, "X,...", "the batch sizes or lengths to predict"};
static const vs_flag *const FLAGS[] = {
    &from_flag,       &to_flag,         &vs_flag_policy, VS_LIMIT_FLAGS,
    &vs_flag_what_if, &vs_flag_profile, &vs_flag_output, NULL};

typedef VS_ARRAY(uint64_t) value_list;

static vs_status read_list(vs_cli *cli, const vs_flag *flag, const char *list, value_list *values)
{
    for (const char *rest = list;; rest++) {
        char word[24] = "";
        int length = 0;
        uint64_t value;
        (void)sscanf(rest, " %23[0-9] %n", word, &length);
        rest += length;
        if (!vs_parse_integer(word, &value) || (*rest && *rest != ','))
            return vs_cli_usage(cli,
                                "--%s takes whole numbers with commas between them, as in 2,4; "
                                "not '%s'",
                                flag->name, list);
        if (!VS_PUSH(values, value))
            return vs_fail_no_memory(&cli->error);
        if (!*rest)
            return VS_OK;
    }
}

static vs_status read_values(vs_cli *cli, const vs_flag *flag, value_list *values)
{
    for (size_t i = 0; i < vs_cli_count(cli, flag); i++)
        VS_TRY(read_list(cli, flag, vs_cli_value_at(cli, flag, i), values));
    return VS_OK;
}

static vs_status answer(vs_cli *cli, value_list *from, value_list *to)
{
    VS_TRY(read_values(cli, &from_flag, from));
    VS_TRY(read_values(cli, &to_flag, to));
    vs_scale_options options = {from->items, from->count, to->items, to->count};
    vs_scaling *scaling;
    vs_document *document;
    VS_TRY(vs_scale(&cli->batch, &options, &scaling, &cli->error));
    vs_status status = vs_scaling_document(scaling, &document, &cli->error);
    vs_scaling_free(scaling);
    return vs_cli_print(cli, document, status);
}

static vs_status run(vs_cli *cli)
{
    value_list from = {0};
    value_list to = {0};
    vs_status status = answer(cli, &from, &to);
    free(from.items);
    free(to.items);
    return status;
}

const vs_command vs_scale_command = {
    .name = "scale",
    .summary = "find the largest batch or length that fits, from small recordings",
    .operands = "TRACE TRACE... --from A,B[,C] [--to X,...] [--total-memory SIZE]",
    .description = "Predicts a program's memory at other batch sizes or lengths, from recordings\n"
                   "that differ only in that. With --total-memory, --capacity or --limit it finds\n"
                   "the largest that fits; with none of these and no --to, the largest on the\n"
                   "recorded card. With no -p it tries the recorded allocator and expandable\n"
                   "segments.",
    .example = "vramsim scale b2.pickle b4.pickle --from 2,4 --total-memory 24GiB\n"
               "vramsim scale 256.pickle 384.pickle 512.pickle --from 256,384,512 --to 4096",
    .flags = FLAGS,
    .fewest_operands = 1,
    .most_operands = VS_MANY,
    .ignores = VS_IGNORES_DATABASE,
    .run = run,
};
