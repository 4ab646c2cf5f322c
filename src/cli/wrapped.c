#include "cli/wrapped.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/text.h"

static const int PASSED_ON[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

enum {
    EXIT_BY_SIGNAL = 128
};

vs_status vs_export(const char *name, char *value, vs_error *error)
{
    bool exported = value && setenv(name, value, 1) == 0;
    free(value);
    return exported ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_export_python_hook(const char *rival, vs_error *error)
{
    if (getenv(rival))
        return vs_fail(error, VS_BAD_INPUT,
                       "record and deploy cannot go together, as a policy keeps no history; record "
                       "under PyTorch's own allocator");
    char folder[VS_PATH_LENGTH];
    const char *rest = getenv("PYTHONPATH");
    rest = rest ? rest : "";
    VS_TRY(vs_helper_path("record/site", folder, error));
    return vs_export("PYTHONPATH", vs_format("%s%s%s", folder, *rest ? ":" : "", rest), error);
}

const char *vs_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder == '/' ? folder : "/tmp";
}

/* Returns 0 or an errno value. */
static int start(char *const *arguments, const sigset_t *mask, pid_t *child)
{
    posix_spawnattr_t attributes;
    int failure = posix_spawnattr_init(&attributes);
    if (failure)
        return failure;
    (void)posix_spawnattr_setsigmask(&attributes, mask);
    (void)posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    failure = posix_spawnp(child, arguments[0], NULL, &attributes, arguments, environ);
    (void)posix_spawnattr_destroy(&attributes);
    return failure;
}

/* Ctrl-C comes from the kernel and reaches the command by itself; a second would cut its clean-up
 * short. A hang-up may reach only the leader of the session. */
static bool is_for_the_command(const siginfo_t *signal, pid_t child)
{
    if (signal->si_code == SI_KERNEL)
        return signal->si_signo == SIGHUP && getsid(0) == getpid();
    return signal->si_signo != SIGCHLD && signal->si_pid != child;
}

static int wait_for(pid_t child, const sigset_t *watched, int *ending)
{
    for (;;) {
        pid_t ended = waitpid(child, ending, WNOHANG);
        if (ended != 0)
            return ended == child ? 0 : errno;
        siginfo_t signal;
        if (sigwaitinfo(watched, &signal) > 0 && is_for_the_command(&signal, child))
            (void)kill(child, signal.si_signo);
    }
}

/* The signals stay blocked, so that a late one cannot cut the conversion of a trace short. */
vs_status vs_run_command(char *const *arguments, int *ending, vs_error *error)
{
    sigset_t watched;
    sigset_t original;
    (void)sigemptyset(&watched);
    (void)sigaddset(&watched, SIGCHLD);
    for (size_t i = 0; i < VS_COUNT_OF(PASSED_ON); i++)
        (void)sigaddset(&watched, PASSED_ON[i]);
    (void)signal(SIGCHLD, SIG_DFL); /* if it were ignored, the command's status would be lost */
    (void)sigprocmask(SIG_BLOCK, &watched, &original);

    pid_t child = 0;
    int failure = start(arguments, &original, &child);
    if (failure)
        return vs_fail(error, VS_BAD_INPUT, "cannot run %s: %s", arguments[0], strerror(failure));
    failure = wait_for(child, &watched, ending);
    if (failure)
        return vs_fail(error, VS_ENVIRONMENT, "cannot wait for %s: %s", arguments[0],
                       strerror(failure));
    return VS_OK;
}

static void end_by_signal(int number)
{
    sigset_t only;
    (void)sigemptyset(&only);
    (void)sigaddset(&only, number);
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    (void)signal(number, SIG_DFL);
    (void)sigprocmask(SIG_UNBLOCK, &only, NULL);
    (void)raise(number);
}

vs_status vs_end_like_command(vs_cli *cli, int ending, vs_status status)
{
    if (ending == 0)
        return status;
    if (status != VS_OK)
        vs_cli_report(cli, status, &cli->error);
    if (WIFSIGNALED(ending))
        end_by_signal(WTERMSIG(ending));
    cli->exit_status = WIFEXITED(ending) ? WEXITSTATUS(ending) : EXIT_BY_SIGNAL + WTERMSIG(ending);
    return VS_OK;
}
