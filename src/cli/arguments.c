/* Sorting a command's arguments into flags and operands, which may come in any order. */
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

/* `argument` is "--name", "--name=value", "-x" or "-xvalue". */
static vs_status find_flag(vs_cli *cli, const char *argument, vs_given *given)
{
    bool is_long = argument[1] == '-';
    char name[64];
    vs_copy_text(name, vs_min(sizeof name, strcspn(argument + is_long, "=")),
                 argument + 1 + is_long);
    vs_suggestion nearest = {.typed = name};
    for (size_t i = 0; (given->flag = vs_command_flag(cli->command, i)); i++) {
        vs_suggestion_offer(&nearest, given->flag->name);
        if (is_long ? vs_equal(name, given->flag->name) : argument[1] == given->flag->letter) {
            const char *equals = strchr(argument, '=');
            given->value =
                is_long ? (equals ? equals + 1 : NULL) : (argument[2] ? argument + 2 : NULL);
            return VS_OK;
        }
    }
    if (nearest.best)
        return vs_cli_usage(cli, "%s has no flag %s; did you mean --%s?", cli->command->name,
                            argument, nearest.best);
    return vs_cli_usage(cli, "%s has no flag %s; see `vramsim %s --help`", cli->command->name,
                        argument, cli->command->name);
}

/* Moves `*next` past the flag's value if that is an argument of its own. */
static vs_status take_flag(vs_cli *cli, char ***next)
{
    vs_given given;
    VS_TRY(find_flag(cli, **next, &given));
    if (given.value && !given.flag->value)
        return vs_cli_usage(cli, "--%s takes no value", given.flag->name);
    if (!given.value)
        given.value = given.flag->value ? *++*next : "";
    if (!given.value)
        return vs_cli_usage(cli, "--%s needs a value: %s", given.flag->name, given.flag->value);
    return VS_PUSH(&cli->given, given) ? VS_OK : vs_fail_no_memory(&cli->error);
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
    bool flags_ended = false;
    for (char **next = arguments; *next; next++) {
        const char *argument = *next;
        if (!flags_ended && vs_equal(argument, "--")) {
            flags_ended = true;
        } else if (!flags_ended && argument[0] == '-' && argument[1] != '\0') {
            VS_TRY(take_flag(cli, &next));
        } else {
            flags_ended |= cli->command->wraps_command;
            if (!VS_PUSH(&cli->operands, *next))
                return vs_fail_no_memory(&cli->error);
        }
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

bool vs_cli_repeats(const vs_cli *cli, const vs_flag *flag, size_t index)
{
    for (size_t earlier = 0; earlier < index; earlier++) {
        if (vs_equal(vs_cli_value_at(cli, flag, earlier), vs_cli_value_at(cli, flag, index)))
            return true;
    }
    return false;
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
