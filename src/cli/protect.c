/* No output keeps all that an input held, so none may take an input's place. */
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/text.h"
#include "cli/cli.h"
#include "model/policy_name.h"

static bool is_same_file(const char *path, const struct stat *output)
{
    struct stat input;
    bool exists = (vs_equal(path, "-") ? fstat(STDIN_FILENO, &input) : stat(path, &input)) == 0;
    return exists && input.st_dev == output->st_dev && input.st_ino == output->st_ino;
}

/* A policy names a file if it is a plugin's path, which its options follow. */
static bool flag_reads(const vs_given *given, const struct stat *output)
{
    const vs_flag *flag = given->flag;
    if (!flag->value || flag->letter == vs_flag_output.letter)
        return false;
    if (vs_equal(flag->value, "FILE"))
        return is_same_file(given->value, output);
    char path[PATH_MAX];
    vs_copy_text(path, vs_min(sizeof path, vs_policy_release_length(given->value) + 1),
                 given->value);
    return vs_equal(flag->value, "POLICY") && strchr(path, '/') && is_same_file(path, output);
}

static bool is_input(const vs_cli *cli, size_t input_count, const struct stat *output)
{
    for (size_t i = 0; i < input_count; i++) {
        if (is_same_file(cli->operands.items[i], output))
            return true;
    }
    VS_EACH (given, &cli->given) {
        if (flag_reads(given, output))
            return true;
    }
    return false;
}

vs_status vs_cli_protect_inputs(vs_cli *cli, size_t input_count, const char *output)
{
    struct stat file;
    if (vs_equal(output, "-") || stat(output, &file) != 0 || !S_ISREG(file.st_mode))
        return VS_OK;
    const char *database = vs_cli_database(cli);
    if (database && is_same_file(database, &file))
        return vs_cli_usage(cli, "%s: it is the database; write to another file", output);
    if (is_input(cli, input_count, &file))
        return vs_cli_usage(cli, "%s: it is the input too; write to another file", output);
    return VS_OK;
}
