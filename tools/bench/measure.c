/* Clocks, medians, and the cost of child processes. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"
#include "support/tap.h"

#define PYTHON_SECONDS "python-seconds"

void add_sample(samples *series, double value)
{
    REQUIRE(series->count < MOST_ROUNDS);
    series->values[series->count++] = value;
}

static int compare_values(const void *a, const void *b)
{
    double first = *(const double *)a;
    double second = *(const double *)b;
    return (first > second) - (first < second);
}

double median(samples *series)
{
    vs_sort(series->values, series->count, sizeof(double), compare_values);
    return (series->values[(series->count - 1) / 2] + series->values[series->count / 2]) / 2;
}

double now_seconds(void)
{
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static struct rusage await_exit(pid_t child, const char *name, int wanted)
{
    int status = 0;
    struct rusage usage;
    REQUIRE(child > 0 && wait4(child, &status, 0, &usage) == child);
    if (!WIFEXITED(status) || WEXITSTATUS(status) != wanted) {
        (void)fprintf(stderr, "bench: %s did not exit with %d\n", name, wanted);
        exit(EXIT_FAILURE);
    }
    return usage;
}

static void run(const char *const *words, int input, int wanted, costs *spent)
{
    double start = now_seconds();
    pid_t child = fork();
    if (child == 0) {
        (void)dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        if (wanted != 0)
            (void)dup2(STDOUT_FILENO, STDERR_FILENO);
        if (input >= 0)
            (void)dup2(input, STDIN_FILENO);
        execvp(words[0], (char *const *)words);
        perror(words[0]);
        _exit(EXIT_FAILURE);
    }
    struct rusage usage = await_exit(child, words[0], wanted);
    if (spent) {
        add_sample(&spent->seconds, now_seconds() - start);
        add_sample(&spent->processor_seconds,
                   seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime));
        add_sample(&spent->peak_bytes, (double)usage.ru_maxrss * VS_KIB);
    }
}

void run_command(const char *const *words, int input, costs *spent)
{
    run(words, input, 0, spent);
}

void run_refused(const char *const *words, costs *spent)
{
    run(words, -1, 2, spent);
}

void run_python_load(const char *module, const char *path, costs *spent)
{
    static const char script[] = "import os, struct, sys, time\n"
                                 "module = __import__(sys.argv[1])\n"
                                 "wall, own = time.perf_counter(), time.process_time()\n"
                                 "loaded = module.load(open(sys.argv[2], 'rb'))\n"
                                 "wall = time.perf_counter() - wall\n"
                                 "own = time.process_time() - own\n"
                                 "with open(sys.argv[3], 'wb') as out:\n"
                                 "    out.write(struct.pack('dd', wall, own))\n"
                                 "os._exit(0)\n";
    run_command(WORDS("python3", "-c", script, module, path, PYTHON_SECONDS), -1, spent);
    FILE *file = fopen(PYTHON_SECONDS, "rb");
    double seconds[2];
    REQUIRE(file && fread(seconds, sizeof seconds, 1, file) == 1);
    (void)fclose(file);
    spent->seconds.values[spent->seconds.count - 1] = seconds[0];
    spent->processor_seconds.values[spent->processor_seconds.count - 1] = seconds[1];
}

void run_apart(void (*work)(const void *context), const void *context)
{
    (void)fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        work(context);
        exit(EXIT_SUCCESS);
    }
    (void)await_exit(child, "a step", 0);
}

void cell_target(const bench *setup, const char *target, bool holds)
{
    vs_cell(setup->results, "%s: %s", target, holds ? "met" : "MISSED");
}
