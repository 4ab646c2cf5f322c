#include "replay/runners/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/arith.h"

#define FIRST_FILE 3
#define TICK_MS 100

static int add_actions(posix_spawn_file_actions_t *actions, const int *files, size_t count,
                       int output)
{
    int failure = posix_spawn_file_actions_adddup2(actions, output, STDOUT_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_adddup2(actions, output, STDERR_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    for (size_t i = 0; i < count && !failure; i++)
        failure = posix_spawn_file_actions_adddup2(actions, files[i], FIRST_FILE + (int)i);
    return failure;
}

static int spawn_with(const vs_child *child, const int *files, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return failure;
    failure = add_actions(&actions, files, child->file_count, output);
    if (!failure)
        failure = posix_spawn(pid, child->arguments[0], &actions, NULL,
                              (char *const *)child->arguments, environ);
    (void)posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Returns 0 or an errno value. */
static int spawn(const vs_child *child, int output, pid_t *pid)
{
    /* Copies above the child's numbers, so that placing one file cannot overwrite another. */
    int copies[VS_CHILD_FILE_LIMIT];
    size_t count = 0;
    int failure = 0;
    while (count < child->file_count && !failure) {
        int copy = fcntl(child->files[count], F_DUPFD_CLOEXEC, FIRST_FILE + VS_CHILD_FILE_LIMIT);
        if (copy < 0)
            failure = errno;
        else
            copies[count++] = copy;
    }
    if (!failure)
        failure = spawn_with(child, copies, output, pid);
    while (count > 0)
        (void)close(copies[--count]);
    return failure;
}

/* Keeps the end of the output. False once there is no more. */
static bool read_output(int output, vs_child_end *end)
{
    char chunk[4096];
    ssize_t got = read(output, chunk, sizeof chunk);
    if (got <= 0)
        return got < 0 && errno == EINTR;
    size_t room = sizeof end->output_tail - 1;
    size_t length = strlen(end->output_tail);
    size_t added = vs_min((size_t)got, room);
    size_t kept = vs_min(length, room - added);
    memmove(end->output_tail, end->output_tail + length - kept, kept);
    for (size_t i = 0; i < added; i++) {
        char byte = chunk[(size_t)got - added + i];
        end->output_tail[kept + i] = (char)(byte >= ' ' && byte <= '~' ? byte : ' ');
    }
    end->output_tail[kept + added] = '\0';
    return true;
}

static void trim(char *text)
{
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        text[--length] = '\0';
}

typedef struct watchdog {
    uint64_t crossings;
    uint64_t idle_ms;
    uint64_t checked_ms;
} watchdog;

static uint64_t milliseconds(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static bool is_hung(const vs_child *child, watchdog *watch)
{
    uint64_t crossings = atomic_load_explicit(&child->progress->crossings, memory_order_relaxed);
    uint64_t now = milliseconds();
    bool is_stuck = crossings % 2 == 1 && crossings == watch->crossings;
    /* A long gap means that both processes were suspended. */
    watch->idle_ms = is_stuck ? watch->idle_ms + vs_min(now - watch->checked_ms, 1000) : 0;
    watch->crossings = crossings;
    watch->checked_ms = now;
    return watch->idle_ms / 1000 >= child->timeout;
}

/* Returns 0 or an errno value. The output may close before the child ends, or outlive it. */
static int supervise(const vs_child *child, pid_t pid, int output, vs_child_end *end)
{
    struct pollfd source = {.fd = output, .events = POLLIN};
    watchdog watch = {0};
    pid_t ended = 0;
    while (ended == 0 || (ended < 0 && errno == EINTR)) {
        if (poll(&source, 1, source.fd < 0 ? 1 : TICK_MS) > 0 && !read_output(output, end))
            source.fd = -1;
        if (child->progress && !end->hung && is_hung(child, &watch)) {
            end->hung = true;
            (void)kill(pid, SIGKILL);
        }
        ended = waitpid(pid, &end->status, WNOHANG);
    }
    if (ended < 0)
        return errno;
    for (int chunks = 0; chunks < 64 && poll(&source, 1, 0) > 0; chunks++)
        if (!read_output(output, end))
            break;
    trim(end->output_tail);
    return 0;
}

vs_status vs_child_run(const vs_child *child, vs_child_end *end, vs_error *error)
{
    int output[2];
    pid_t pid = 0;
    *end = (vs_child_end){0};
    if (pipe2(output, O_CLOEXEC) != 0)
        return vs_fail(error, VS_ENVIRONMENT, "cannot make a pipe: %s", strerror(errno));
    int failure = spawn(child, output[1], &pid);
    (void)close(output[1]);
    if (!failure)
        failure = supervise(child, pid, output[0], end);
    (void)close(output[0]);
    if (failure)
        return vs_fail(error, VS_ENVIRONMENT, "cannot run %s: %s", child->arguments[0],
                       strerror(failure));
    return VS_OK;
}
