/* Sorting a command's arguments into flags and operands, which may come in any order. */
#include <getopt.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/text.h"
#include "cli/cli.h"

const vs_flag *vs_command_flag(const vs_command *command, size_t index)
{
    static const vs_flag *const shared[] = {&vs_flag_format, &vs_flag_db,   &vs_flag_no_db,
                                            &vs_flag_gpu,    &vs_flag_jobs, &vs_flag_help};
    size_t own = 0;
    while (command->flags && command->flags[own])
        own++;
    if (index < own)
        return command->flags[index];
    index -= own;
    if (command->wraps_command)
        return index == 0 ? &vs_flag_help : NULL;
    return index < VS_COUNT_OF(shared) ? shared[index] : NULL;
}

enum {
    MOST_FLAGS = 40, /* of one command */
    OPERAND = 1,     /* as getopt_long gives one */
    FIRST_LONG = 256 /* plus its index, the code of a flag that has no letter */
};

typedef struct getopt_tables {
    struct option names[MOST_FLAGS + 1];
    char letters[2 * MOST_FLAGS + 3];
} getopt_tables;

static getopt_tables tables_for(const vs_command *command)
{
    getopt_tables tables = {.letters = {command->wraps_command ? '+' : '-', ':'}};
    char *letter = tables.letters + 2;
    const vs_flag *flag;
    for (int i = 0; i < MOST_FLAGS && (flag = vs_command_flag(command, (size_t)i)); i++) {
        tables.names[i] = (struct option){flag->name, flag->value ? required_argument : no_argument,
                                          NULL, flag->letter ? flag->letter : FIRST_LONG + i};
        if (flag->letter)
            *letter++ = flag->letter;
        if (flag->letter && flag->value)
            *letter++ = ':';
    }
    return tables;
}

/* NULL if no flag has this code. */
static const vs_flag *flag_with_code(const vs_command *command, const getopt_tables *tables,
                                     int code)
{
    for (size_t i = 0; tables->names[i].name; i++) {
        if (tables->names[i].val == code)
            return vs_command_flag(command, i);
    }
    return NULL;
}

static vs_status reject_flag(vs_cli *cli, const char *argument)
{
    char name[64];
    const char *start = argument + strspn(argument, "-");
    vs_copy_text(name, vs_min(sizeof name, strcspn(start, "=") + 1), start);
    vs_suggestion nearest = {.typed = name};
    const char *longer = NULL;
    const vs_flag *flag;
    for (size_t i = 0; (flag = vs_command_flag(cli->command, i)); i++) {
        vs_suggestion_offer(&nearest, flag->name);
        if (start - argument != 2 || !vs_starts_with(flag->name, name))
            continue;
        if (longer)
            return vs_cli_usage(cli, "--%s could be --%s or --%s", name, longer, flag->name);
        longer = flag->name;
    }
    if (nearest.best)
        return vs_cli_usage(cli, "%s has no flag %s; did you mean --%s?", cli->command->name,
                            argument, nearest.best);
    return vs_cli_usage(cli, "%s has no flag %s; see `vramsim %s --help`", cli->command->name,
                        argument, cli->command->name);
}

/* Takes what getopt_long made of `argument`. */
static vs_status take(vs_cli *cli, const getopt_tables *tables, int code, const char *argument)
{
    if (code == OPERAND)
        return VS_PUSH(&cli->operands, optarg) ? VS_OK : vs_fail_no_memory(&cli->error);
    bool is_wrong = code == '?' || code == ':';
    const vs_flag *flag = flag_with_code(cli->command, tables, is_wrong ? optopt : code);
    if (!flag)
        return reject_flag(cli, argument);
    if (code == '?')
        return vs_cli_usage(cli, "--%s takes no value", flag->name);
    if (code == ':')
        return vs_cli_usage(cli, "--%s needs a value: %s", flag->name, flag->value);
    return VS_PUSH(&cli->given, (vs_given){flag, flag->value ? optarg : ""})
               ? VS_OK
               : vs_fail_no_memory(&cli->error);
}

static vs_status check_operands(vs_cli *cli)
{
    const vs_command *command = cli->command;
    size_t count = cli->operands.count;
    int usage_length = (int)strcspn(command->operands, "\n");
    if (count < command->fewest_operands)
        return vs_cli_usage(cli, "something is missing; the usage is `vramsim %s %.*s`",
                            command->name, usage_length, command->operands);
    if (count > command->most_operands)
        return vs_cli_usage(cli, "unexpected argument '%s'; the usage is `vramsim %s %.*s`",
                            cli->operands.items[command->most_operands], command->name,
                            usage_length, command->operands);
    return VS_OK;
}

static bool input_is_redirected(void)
{
    struct stat input;
    return fstat(STDIN_FILENO, &input) == 0 && (S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode));
}

vs_status vs_cli_parse(vs_cli *cli, char **arguments)
{
    getopt_tables tables = tables_for(cli->command);
    int count = 0;
    while (arguments[count])
        count++;
    for (;;) {
        const char *argument = arguments[optind];
        int code = getopt_long(count, arguments, tables.letters, tables.names, NULL);
        if (code == -1)
            break;
        VS_TRY(take(cli, &tables, code, argument));
    }
    for (; optind < count; optind++) {
        if (!VS_PUSH(&cli->operands, arguments[optind]))
            return vs_fail_no_memory(&cli->error);
    }
    bool takes_pipe = cli->command->reads_pipe && cli->operands.count == 0 && input_is_redirected();
    if ((takes_pipe && !VS_PUSH(&cli->operands, (char *)"-")) || !VS_PUSH(&cli->operands, NULL))
        return vs_fail_no_memory(&cli->error);
    cli->operands.count--;
    return vs_cli_has(cli, &vs_flag_help) ? VS_OK : check_operands(cli);
}

void vs_cli_clear(vs_cli *cli)
{
    free(cli->given.items);
    free(cli->operands.items);
    free(cli->plugin_path);
    free((void *)cli->batch.inputs);
    free((void *)cli->batch.policies);
}

const char *vs_cli_value_at(const vs_cli *cli, const vs_flag *flag, size_t index)
{
    VS_EACH (given, &cli->given) {
        if (given->flag == flag && index-- == 0)
            return given->value;
    }
    return NULL;
}

size_t vs_cli_count(const vs_cli *cli, const vs_flag *flag)
{
    size_t count = 0;
    VS_EACH (given, &cli->given)
        count += given->flag == flag;
    return count;
}

bool vs_cli_has(const vs_cli *cli, const vs_flag *flag)
{
    return vs_cli_count(cli, flag) > 0;
}

const char *vs_cli_value(const vs_cli *cli, const vs_flag *flag)
{
    return vs_cli_value_at(cli, flag, vs_cli_count(cli, flag) - 1);
}

const char **vs_cli_values(const vs_cli *cli, const vs_flag *flag)
{
    const char **values = vs_zeroed(vs_cli_count(cli, flag), sizeof *values);
    size_t count = 0;
    VS_EACH (given, &cli->given) {
        if (values && given->flag == flag)
            values[count++] = given->value;
    }
    return values;
}

vs_status vs_cli_size(vs_cli *cli, const vs_flag *flag, uint64_t *size)
{
    const char *text = vs_cli_value(cli, flag);
    if (!text)
        return VS_OK;
    vs_status status = vs_parse_size(text, size, &cli->error);
    if (status == VS_OK && *size == 0)
        status = vs_cli_usage(cli, "the size must be above 0; leave the flag out for no bound");
    if (status != VS_OK)
        vs_error_prefix(&cli->error, "--%s: ", flag->name);
    return status;
}

vs_status vs_cli_integer(vs_cli *cli, const vs_flag *flag, uint64_t most, uint64_t *value)
{
    const char *text = vs_cli_value(cli, flag);
    if (!text || (vs_parse_integer(text, value) && *value <= most))
        return VS_OK;
    return vs_cli_usage(cli, "--%s must be a whole number up to %s, not '%s'", flag->name,
                        VS_COUNT(most), text);
}

vs_status vs_cli_choose(vs_cli *cli, const vs_flag *flag, const char *word,
                        const char *const *choices, size_t *index)
{
    vs_suggestion nearest = {.typed = word};
    for (*index = 0; choices[*index]; ++*index) {
        vs_suggestion_offer(&nearest, choices[*index]);
        if (vs_equal(choices[*index], word))
            return VS_OK;
    }
    vs_buffer list = {0};
    for (size_t i = 0; choices[i]; i++)
        vs_buffer_printf(&list, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    (void)vs_cli_usage(cli, "--%s must be %s, not '%s'", flag->name, vs_buffer_text(&list), word);
    vs_buffer_clear(&list);
    vs_error_suggest(&cli->error, &nearest);
    return VS_BAD_INPUT;
}
