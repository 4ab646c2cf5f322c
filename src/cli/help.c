#include <string.h>

#include "cli/cli.h"

enum {
    FLAG_COLUMN = 26
};

static void append_lines(vs_buffer *out, const char *prefix, const char *name, const char *lines)
{
    do {
        size_t length = strcspn(lines, "\n");
        vs_buffer_printf(out, "%s%s%s%.*s\n", prefix, name, *name && length ? " " : "", (int)length,
                         lines);
        lines += length + (lines[length] == '\n');
    } while (*lines);
}

static bool is_ignored(const vs_command *command, const vs_flag *flag)
{
    return (flag == &vs_flag_db && command->ignores & VS_IGNORES_DB) ||
           (flag == &vs_flag_no_db && command->ignores & VS_IGNORES_NO_DB) ||
           (flag == &vs_flag_gpu && command->ignores & VS_IGNORES_GPU) ||
           (flag == &vs_flag_jobs && command->ignores & VS_IGNORES_JOBS);
}

static const char *help_of(const vs_command *command, const vs_flag *flag)
{
    if (flag != &vs_flag_format || !command->draws)
        return flag->help;
    if (command->speaks_tap)
        return "table (default), json, csv, markdown, tap, html or svg";
    return command->usual_format == VS_FORMAT_HTML
               ? "html (the default), svg, table, json, csv or markdown"
               : "table (the default), json, csv, markdown, html or svg";
}

static void append_flag(vs_buffer *out, const vs_command *command, const vs_flag *flag)
{
    size_t start = out->count;
    if (flag->letter)
        vs_buffer_printf(out, "  -%c, --%s", flag->letter, flag->name);
    else
        vs_buffer_printf(out, "      --%s", flag->name);
    if (flag->value)
        vs_buffer_printf(out, " %s", flag->value);
    size_t width = out->count - start;
    vs_buffer_repeat(out, ' ', width < FLAG_COLUMN ? FLAG_COLUMN - width : 0);
    vs_buffer_printf(out, "  %s\n", help_of(command, flag));
}

static void describe_command(vs_buffer *out, const vs_command *command)
{
    vs_buffer_puts(out, "Usage:\n");
    append_lines(out, "  vramsim ", command->name, command->operands);
    vs_buffer_printf(out, "\n%s\n\nFlags:\n", command->description);
    const vs_flag *flag;
    for (size_t i = 0; (flag = vs_command_flag(command, i)); i++) {
        if (!is_ignored(command, flag))
            append_flag(out, command, flag);
    }
    vs_buffer_puts(out, "\nExample:\n");
    append_lines(out, "  ", "", command->example);
}

static void describe_program(vs_buffer *out)
{
    vs_buffer_puts(out, "Usage:\n  vramsim COMMAND [ARGUMENT...]\n\n"
                        "Replays a recording of GPU allocations against allocator policies.\n\n"
                        "Commands:\n");
    for (size_t i = 0; vs_command_at(i); i++)
        vs_buffer_printf(out, "  %-11s  %s\n", vs_command_at(i)->name, vs_command_at(i)->summary);
    vs_buffer_puts(
        out, "\n`vramsim COMMAND --help` shows a command's flags and an example.\n"
             "A TRACE may be compressed, and - is standard input. A SIZE is bytes, or has a\n"
             "unit: 512MiB, 24GiB, 16GB.\n\n"
             "Exit status: 0 done, 1 a check failed, 2 bad usage or input, 3 the machine lacks\n"
             "something.\n");
}

vs_status vs_cli_help(vs_cli *cli)
{
    vs_buffer text = {0};
    if (cli->command)
        describe_command(&text, cli->command);
    else
        describe_program(&text);
    cli->given.count = 0; /* help never goes to the file named by -o */
    vs_status status = vs_cli_write(cli, &text);
    vs_buffer_clear(&text);
    return status;
}
