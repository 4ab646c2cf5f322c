/* The progress line. It is process-wide because a signal handler must be able to erase it. */
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/cli.h"

#define ERASE_LINE "\r\x1b[K"

enum {
    QUIET_START_MS = 300,
    REDRAW_MS = 100,
    ESTIMATE_AFTER_MS = 2000,
    BAR_WIDTH = 24
};

static atomic_bool is_showing;
static atomic_llong next_draw_ms;

/* The last report, and the one before the total last changed, from which the pace is measured. */
typedef struct report {
    long long ms;
    size_t done;
    size_t total;
} report;

static report latest, start;

static long long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

void vs_progress_erase(void)
{
    if (atomic_exchange(&is_showing, false))
        (void)vs_write_all(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE));
}

static void note_report(size_t done, size_t total)
{
    if (total != latest.total || done <= latest.done)
        start = (report){latest.ms, done > latest.done ? latest.done : 0};
    latest = (report){now_ms(), done, total};
}

static void draw_estimate(void)
{
    long long spent_ms = latest.ms - start.ms;
    if (spent_ms < ESTIMATE_AFTER_MS || latest.done >= latest.total || latest.done <= start.done)
        return;
    double seconds = (double)spent_ms / 1000 * (double)(latest.total - latest.done) /
                     (double)(latest.done - start.done);
    bool in_minutes = seconds >= 90;
    (void)fprintf(stderr, ", about %.0f %s left", in_minutes ? seconds / 60 : seconds + 0.5,
                  in_minutes ? "min" : "s");
}

static void draw(void *context, size_t done, size_t total)
{
    const vs_cli *cli = context;
    note_report(done, total);
    if (now_ms() < next_draw_ms || total == 0)
        return;
    next_draw_ms = now_ms() + REDRAW_MS;
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '.', BAR_WIDTH);
    memset(bar, '#', done < total ? done * BAR_WIDTH / total : BAR_WIDTH);
    is_showing = true;
    (void)fprintf(stderr, ERASE_LINE "%s [%s] %zu of %zu", cli->command->name, bar, done, total);
    draw_estimate();
}

/* Dying is safe at any point: a stored run is one transaction, and files are replaced atomically.
 */
static void erase_and_die(int signal_number)
{
    vs_progress_erase();
    (void)raise(signal_number);
}

void vs_progress_install(vs_cli *cli)
{
    const char *terminal = getenv("TERM");
    if (cli->command->wraps_command)
        return;
    /* A file that outgrows `ulimit -f` should give an error, as a full disk does. */
    (void)signal(SIGXFSZ, SIG_IGN);
    if (!isatty(STDERR_FILENO) || !terminal || strcmp(terminal, "dumb") == 0)
        return;
    latest.ms = now_ms();
    next_draw_ms = latest.ms + QUIET_START_MS;
    cli->batch.workers.progress = draw;
    cli->batch.workers.context = cli;
    struct sigaction action = {.sa_handler = erase_and_die, .sa_flags = (int)SA_RESETHAND};
    struct sigaction inherited;
    if (sigaction(SIGINT, NULL, &inherited) == 0 && inherited.sa_handler == SIG_DFL)
        sigaction(SIGINT, &action, NULL);
}
