/* Refuses to overwrite an input file or a database. */
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/text.h"
#include "cli/cli.h"

static bool is_same_file(const char *path, const char *output)
{
    struct stat input;
    struct stat file;
    return (vs_equal(path, "-") ? fstat(STDIN_FILENO, &input) : stat(path, &input)) == 0 &&
           stat(output, &file) == 0 && input.st_dev == file.st_dev && input.st_ino == file.st_ino;
}

static bool holds_database(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic] = "";
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    size_t size = fread(start, 1, sizeof start, file);
    (void)fclose(file);
    return size == sizeof magic && memcmp(start, magic, size) == 0;
}

/* A policy names a file if it is a plugin's path, which its options follow. */
static bool flag_reads(const vs_given *given, const char *output)
{
    const vs_flag *flag = given->flag;
    if (!flag->value || flag->letter == vs_flag_output.letter)
        return false;
    if (vs_equal(flag->value, "FILE"))
        return is_same_file(given->value, output);
    char path[PATH_MAX];
    vs_copy_text(path, vs_min(sizeof path, strcspn(given->value, ",") + 1), given->value);
    return vs_equal(flag->value, "POLICY") && strchr(path, '/') && is_same_file(path, output);
}

vs_status vs_cli_protect_inputs(vs_cli *cli, size_t input_count, const char *output)
{
    struct stat file;
    const char *database = vs_cli_database(cli);
    bool exists = stat(output, &file) == 0;
    if (vs_equal(output, "-") || (exists && !S_ISREG(file.st_mode)))
        return VS_OK;
    if (database && (vs_equal(database, output) || is_same_file(database, output)))
        return vs_cli_usage(cli, "%s: it is the database; write to another file", output);
    bool is_input = false;
    for (size_t i = 0; i < input_count; i++)
        is_input |= is_same_file(cli->operands.items[i], output);
    VS_EACH (given, &cli->given)
        is_input |= flag_reads(given, output);
    if (is_input)
        return vs_cli_usage(cli, "%s: it is the input too; write to another file", output);
    if (holds_database(output))
        return vs_cli_usage(cli, "%s: it is a database; write to another file", output);
    return VS_OK;
}
