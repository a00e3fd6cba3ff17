#define _GNU_SOURCE
#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// Runs between fork and exec, so it makes only async-signal-safe calls. It returns only if exec fails.
static void become(char *const *arguments, char *const *environment, pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) {
        _exit(128 + SIGKILL);
    }
    // The parent's handlers must not run here once signals are unblocked. Ignored signals stay ignored.
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            (void)signal(number, SIG_DFL);
        }
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvpe(arguments[0], arguments, environment);
}

pid_t keyway_start_child(char *const *arguments, char *const *environment) {
    // A successful exec closes this pipe; a failed one sends its errno through it.
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0) {
        return -1;
    }
    pid_t parent = getpid();
    pid_t child = fork();
    int failure = errno;
    if (child == 0) {
        become(arguments, environment, parent);
        failure = errno;
        _exit(write(report[1], &failure, sizeof failure) > 0 ? 127 : 126);
    }
    close(report[1]);
    if (child > 0 && TEMP_FAILURE_RETRY(read(report[0], &failure, sizeof failure)) > 0) {
        waitpid(child, NULL, 0);
        child = -1;
    }
    close(report[0]);
    errno = failure;
    return child;
}
