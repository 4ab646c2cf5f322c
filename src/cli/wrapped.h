/* Running the user's own command, for `record` and `deploy`. It shares this process's group and
 * terminal, so it behaves as if it ran by itself. */
#ifndef VS_CLI_WRAPPED_H
#define VS_CLI_WRAPPED_H

#include "cli/cli.h"

/* setenv that takes over `value`, which may be NULL after a failure. */
vs_status vs_export(const char *name, char *value, vs_error *error);

/* Has each Python process of the command run tools/record/python/sitecustomize.py first. It is
 * refused inside the other of the two commands, which sets the variable `rival`. */
vs_status vs_export_python_hook(const char *rival, vs_error *error);

/* An absolute path. */
const char *vs_temporary_folder(void);

/* Runs a command to its end, and passes on the signals that are sent to this process meanwhile.
 * `ending` is as from waitpid. */
vs_status vs_run_command(char *const *arguments, int *ending, vs_error *error);

/* The command's own failure outranks `status`, which is then only reported. If a signal ended the
 * command, it ends this process too, but with no core file. */
vs_status vs_end_like_command(vs_cli *cli, int ending, vs_status status);

#endif
