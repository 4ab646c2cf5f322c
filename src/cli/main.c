#include <jansson.h>
#include <string.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/text.h"
#include "cli/cli.h"

#define VS_COMMAND(command) extern const vs_command command;
#include "cli/commands.def"
#undef VS_COMMAND

static const vs_command *const COMMANDS[] = {
#define VS_COMMAND(command) &(command),
#include "cli/commands.def"
#undef VS_COMMAND
};

const vs_command *vs_command_at(size_t index)
{
    return index < VS_COUNT_OF(COMMANDS) ? COMMANDS[index] : NULL;
}

static vs_status find_command(vs_cli *cli, const char *name)
{
    vs_suggestion nearest = {.typed = name};
    for (size_t i = 0; i < VS_COUNT_OF(COMMANDS); i++) {
        vs_suggestion_offer(&nearest, COMMANDS[i]->name);
        if (vs_equal(COMMANDS[i]->name, name)) {
            cli->command = COMMANDS[i];
            return VS_OK;
        }
    }
    (void)vs_cli_usage(cli, "there is no command '%s' (`vramsim --help` lists them)", name);
    vs_error_suggest(&cli->error, &nearest);
    return VS_BAD_INPUT;
}

static vs_status print_version(vs_cli *cli)
{
    vs_buffer text = {0};
    vs_buffer_printf(&text, "vramsim %s (model version %d)\n", vs_version(), VS_MODEL_VERSION);
    vs_status status = vs_cli_write(cli, &text);
    vs_buffer_clear(&text);
    return status;
}

static vs_status dispatch(vs_cli *cli, char **arguments)
{
    const char *name = arguments[0];
    if (!name)
        return vs_cli_usage(cli, "name a command, as in `vramsim replay TRACE`; `vramsim --help` "
                                 "lists them");
    if (vs_equal(name, "--version") || vs_equal(name, "-V"))
        return print_version(cli);
    if (vs_equal(name, "help") || vs_equal(name, "--help") || vs_equal(name, "-h")) {
        if (arguments[1])
            VS_TRY(find_command(cli, arguments[1]));
        return vs_cli_help(cli);
    }
    VS_TRY(find_command(cli, name));
    VS_TRY(vs_cli_parse(cli, arguments));
    if (vs_cli_has(cli, &vs_flag_help))
        return vs_cli_help(cli);
    VS_TRY(vs_cli_read_shared(cli));
    vs_progress_install(cli);
    return cli->command->run(cli);
}

/* jansson's parser ignores some failures to allocate, and then misreads its input or aborts. Dying
 * is safe at any point: a stored run is one transaction, and files are replaced atomically. */
static void *allocate_or_die(size_t size)
{
    void *block = malloc(size);
    if (!block) {
        vs_cli_note("out of host memory");
        _exit(VS_EXIT_ENVIRONMENT);
    }
    return block;
}

int main(int count, char **arguments)
{
    json_set_alloc_funcs(allocate_or_die, free);
    vs_cli cli = {0};
    vs_status status = dispatch(&cli, arguments + (count > 0));
    if (status != VS_OK)
        vs_cli_report(&cli, status, &cli.error);
    vs_cli_clear(&cli);
    return cli.exit_status;
}
