/* The command shares this process's group and terminal, so it behaves as if it ran by itself. */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/text.h"
#include "cli/record/session.h"

static const int PASSED_ON[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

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

void vs_end_by_signal(int number)
{
    sigset_t only;
    (void)sigemptyset(&only);
    (void)sigaddset(&only, number);
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    (void)signal(number, SIG_DFL);
    (void)sigprocmask(SIG_UNBLOCK, &only, NULL);
    (void)raise(number);
}
