/* Results go to standard output; notes and failures to standard error. */
#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"

enum {
    WIDEST_PROSE = 100,
    NARROWEST_PROSE = 40
};

static const char *output_file(const vs_cli *cli)
{
    const char *path = vs_cli_value(cli, &vs_flag_output);
    return path && !vs_equal(path, "-") ? path : NULL;
}

/* A reader that has gone away, as `head` does, is no failure: the exit status stays the command's.
 */
vs_status vs_cli_write(vs_cli *cli, const vs_buffer *bytes)
{
    vs_progress_erase();
    if (bytes->failed)
        return vs_fail_no_memory(&cli->error);
    if (output_file(cli)) {
        /* The command may just have made a database there, under another name. */
        VS_TRY(vs_cli_protect_inputs(cli, 0, output_file(cli)));
        return vs_replace_file(output_file(cli), bytes->items, bytes->count, &cli->error);
    }
    (void)signal(SIGPIPE, SIG_IGN);
    int cause = vs_write_all(STDOUT_FILENO, bytes->items, bytes->count);
    if (cause && cause != EPIPE)
        return vs_fail(&cli->error, VS_ENVIRONMENT, "cannot write the output: %s", strerror(cause));
    return VS_OK;
}

static vs_style choose_style(const vs_cli *cli)
{
    vs_style style = {cli->format, false, WIDEST_PROSE};
    if (output_file(cli) || !isatty(STDOUT_FILENO))
        return style;
    const char *no_color = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    style.color = !(no_color && *no_color) && terminal && !vs_equal(terminal, "dumb");
    struct winsize window;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
        style.width = vs_min(vs_max(window.ws_col, NARROWEST_PROSE), WIDEST_PROSE);
    return style;
}

vs_status vs_cli_print(vs_cli *cli, vs_document *document, vs_status status)
{
    vs_style style = choose_style(cli);
    char *text = NULL;
    if (status == VS_OK && document)
        status = vs_render(document, &style, &text, &cli->error);
    if (text)
        status = vs_cli_write(cli, &(vs_buffer){.items = text, .count = strlen(text)});
    free(text);
    vs_document_free(document);
    return status;
}

/* Line breaks are kept, for what a compiler or a child process printed, but indented, so that text
 * from a file cannot pass for a message of its own. */
void vs_cli_note(const char *format, ...)
{
    char text[2 * VS_ERROR_LENGTH];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    vs_buffer line = {0};
    vs_buffer_puts(&line, "vramsim: ");
    for (char *rest = text; rest;) {
        vs_append_printable(&line, strsep(&rest, "\n"));
        vs_buffer_puts(&line, rest ? "\n    " : "\n");
    }
    vs_progress_erase();
    (void)fputs(line.failed ? "vramsim: out of host memory\n" : line.items, stderr);
    vs_buffer_clear(&line);
}

static int exit_status_for(vs_status status)
{
    if (status == VS_POLICY_FAULT)
        return VS_EXIT_CHECK_FAILED;
    return status == VS_BAD_INPUT ? VS_EXIT_BAD_INPUT : VS_EXIT_ENVIRONMENT;
}

void vs_cli_report(vs_cli *cli, vs_status status, const vs_error *error)
{
    vs_cli_note("%s", error->message);
    if (exit_status_for(status) > cli->exit_status)
        cli->exit_status = exit_status_for(status);
}

void vs_cli_on_failure(void *cli, const vs_error *error)
{
    vs_cli_report(cli, error->status, error);
}
