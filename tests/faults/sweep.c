/* Runs the command line itself with its first allocation or write failing, then its second, and so
 * on until a run meets no fault. Each run must give the right output, or exit with 3 and a message.
 * None may leak, or harm a run that was stored before it.
 *
 *     sweep memory|disk ARGUMENT...
 *
 * Every run starts with a copy of seed.db as vramsim.db, and with "old" in the file `out`.
 */
#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/text.h"
#include "faults/inject.h"
#include "support/tap.h"

int __real_main(int count, char **arguments);
int __wrap_main(int count, char **arguments);

enum {
    EXIT_ENVIRONMENT = 3,
    EXIT_MET_NO_FAULT = 100,
    EXIT_LEAKED = 101
};

typedef struct sweep {
    int argument_count;
    char **arguments;
    vs_buffer seed;
    int64_t seeded_runs;
    vs_buffer right_output;
    vs_buffer right_file;
} sweep;

static vs_buffer slurp(const char *path)
{
    vs_buffer contents = {0};
    char chunk[4096];
    FILE *file = fopen(path, "rb");
    REQUIRE(file);
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, file)) > 0;)
        vs_buffer_append(&contents, chunk, size);
    (void)fclose(file);
    return contents;
}

static bool holds(const char *path, const char *bytes, size_t size)
{
    vs_buffer contents = slurp(path);
    bool same = contents.count == size && (size == 0 || memcmp(contents.items, bytes, size) == 0);
    vs_buffer_clear(&contents);
    return same;
}

static int create(const char *path)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    REQUIRE(descriptor >= 0);
    return descriptor;
}

static void put_file(const char *path, const char *bytes, size_t size)
{
    int descriptor = create(path);
    REQUIRE(vs_write_all(descriptor, bytes, size) == 0);
    close(descriptor);
}

/* Gives the status as the shell does. */
static int run(const sweep *task, fault_kind kind, size_t ordinal)
{
    unlink("vramsim.db-wal");
    unlink("vramsim.db-shm");
    put_file("vramsim.db", task->seed.items, task->seed.count);
    put_file("out", "old", strlen("old"));
    pid_t child = fork();
    if (child == 0) {
        dup2(create("stdout"), STDOUT_FILENO);
        dup2(create("stderr"), STDERR_FILENO);
        inject_fault(kind, ordinal);
        int status = __real_main(task->argument_count, task->arguments);
        _exit(has_leaked() ? EXIT_LEAKED : status || fault_was_met() ? status : EXIT_MET_NO_FAULT);
    }
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* The runs labelled "seed"; -1 if the database is damaged, or any run lacks a part. */
static int64_t count_seeded_runs(const char *path)
{
    const char *sql = "SELECT count(*) FROM runs WHERE label = 'seed' HAVING "
                      "(SELECT * FROM pragma_integrity_check) = 'ok' AND NOT EXISTS ("
                      "SELECT 1 FROM runs WHERE trace_hash NOT IN (SELECT hash FROM traces) OR "
                      "peak_reserved IS NOT (SELECT max(reserved) FROM samples WHERE run = id))";
    sqlite3 *database;
    sqlite3_stmt *query = NULL;
    int64_t count = -1;
    if (sqlite3_open(path, &database) == SQLITE_OK &&
        sqlite3_prepare_v2(database, sql, -1, &query, NULL) == SQLITE_OK &&
        sqlite3_step(query) == SQLITE_ROW)
        count = sqlite3_column_int64(query, 0);
    sqlite3_finalize(query);
    sqlite3_close(database);
    return count;
}

static bool database_is_intact(const sweep *task)
{
    bool untouched = access("vramsim.db-wal", F_OK) != 0 &&
                     holds("vramsim.db", task->seed.items, task->seed.count);
    return untouched || count_seeded_runs("vramsim.db") == task->seeded_runs;
}

static bool named_the_cause(void)
{
    vs_buffer said = slurp("stderr");
    const char *text = vs_buffer_text(&said);
    bool named = strstr(text, "memory") || strstr(text, "No space") || strstr(text, "disk");
    vs_buffer_clear(&said);
    return named;
}

/* NULL if the run did nothing wrong. */
static const char *find_wrong(const sweep *task, fault_kind kind, int status)
{
    bool file_is_right = holds("out", task->right_file.items, task->right_file.count);
    if (status == EXIT_LEAKED)
        return "it leaked";
    if (!database_is_intact(task))
        return "it harmed the database";
    if (!file_is_right && (status == 0 || !holds("out", "old", strlen("old"))))
        return "it wrote a wrong file";
    if (status == 0)
        return holds("stdout", task->right_output.items, task->right_output.count)
                   ? NULL
                   : "it printed a wrong result";
    if (status == EXIT_ENVIRONMENT)
        return named_the_cause() ? NULL : "it did not name the cause";
    return kind == FAULT_KILL && status == 128 + SIGKILL ? NULL : "its exit status is wrong";
}

static bool survives(const sweep *task, fault_kind kind)
{
    size_t ordinal = 1;
    for (int status; (status = run(task, kind, ordinal)) != EXIT_MET_NO_FAULT; ordinal++) {
        const char *wrong = find_wrong(task, kind, status);
        if (wrong) {
            vs_buffer said = slurp("stderr");
            printf("fault kind %d at call %zu: %s (status %d)\n%s", kind, ordinal, wrong, status,
                   vs_buffer_text(&said));
            vs_buffer_clear(&said);
            return false;
        }
    }
    printf("fault kind %d: %zu calls\n", kind, ordinal - 1);
    (void)fflush(stdout);
    return ordinal > 1;
}

int __wrap_main(int count, char **arguments)
{
    REQUIRE(count > 2);
    sweep task = {count - 1, arguments + 1, slurp("seed.db"), count_seeded_runs("seed.db")};
    REQUIRE(task.seeded_runs > 0);
    REQUIRE(run(&task, FAULT_NONE, 0) == EXIT_MET_NO_FAULT);
    task.right_output = slurp("stdout");
    task.right_file = slurp("out");
    bool passed =
        vs_equal(arguments[1], "memory")
            ? survives(&task, FAULT_ONE_ALLOCATION) && survives(&task, FAULT_NO_MORE_MEMORY)
            : survives(&task, FAULT_ONE_WRITE) && survives(&task, FAULT_DISK_FULL) &&
                  survives(&task, FAULT_KILL);
    vs_buffer_clear(&task.seed);
    vs_buffer_clear(&task.right_output);
    vs_buffer_clear(&task.right_file);
    return !passed;
}
