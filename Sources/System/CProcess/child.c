#define _GNU_SOURCE
#include "child.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// Tells a keeper to end its program.
#define END_SIGNAL SIGRTMAX

// Ending goes in steps of 10 ms. Processes first get a moment to finish by themselves, as `tee` does at the end of a
// pipe. Then they get SIGTERM, and then SIGKILL.
enum { STEP_NANOSECONDS = 10000000, TERM_STEP = 10, KILL_STEP = 110, LAST_STEP = 1000, MOST_ASKED = 1024 };

// Sends the reason why the program cannot start to the caller, and exits.
static _Noreturn void fail(int report) {
    int failure = errno;
    _exit(write(report, &failure, sizeof failure) > 0 ? 127 : 126);
}

// Has the kernel send `number` when the parent ends, and exits if it already has.
static void follow(pid_t parent, int number) {
    prctl(PR_SET_PDEATHSIG, number);
    if (getppid() != parent) {
        _exit(128 + SIGKILL);
    }
}

// Returns only if the program cannot be run.
static void become(char *const *arguments, char *const *environment, const int *streams, bool is_apart) {
    for (int number = 0; number < 3; number++) {
        if (streams[number] != -1 && dup2(streams[number], number) < 0) {
            return;
        }
    }
    if (is_apart && setpgid(0, 0) != 0) {
        return;
    }
    // The caller's handlers must not run here once signals are unblocked. Ignored signals stay ignored.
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

// Whether `child` is new to this function. Many programs take a second SIGTERM for "quit at once".
static bool is_first_request(pid_t child) {
    static pid_t asked[MOST_ASKED];
    for (int index = 0; index < MOST_ASKED && asked[index] != child; index++) {
        if (asked[index] == 0) {
            asked[index] = child;
            return true;
        }
    }
    return false;
}

// Signals each child of this process. False if none took the signal, as one that runs under sudo does not.
static bool signal_children(int number) {
    DIR *processes = opendir("/proc");
    if (processes == NULL) {
        return false;
    }
    bool reached = false;
    for (struct dirent *entry = readdir(processes); entry != NULL; entry = readdir(processes)) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        siginfo_t state;
        // Only a child can be waited for, and no other process can get its id until it has been.
        bool is_child = id > 0 && waitid(P_PID, (id_t)id, &state, WEXITED | WNOHANG | WNOWAIT) == 0;
        if (is_child && (number == SIGKILL || is_first_request(id)) && kill(id, number) == 0) {
            reached = true;
        }
    }
    closedir(processes);
    return reached;
}

// Ends every descendant, a generation at a time: as each ends, its children become the keeper's.
static void end_descendants(pid_t caller) {
    for (int step = 0; step < LAST_STEP; step++) {
        pid_t ended = 0;
        do {
            ended = waitpid(-1, NULL, WNOHANG);
        } while (ended > 0);
        bool is_urgent = step >= KILL_STEP || getppid() != caller;
        if (ended < 0 || (is_urgent && !signal_children(SIGKILL))) {
            return;
        }
        if (!is_urgent && step >= TERM_STEP) {
            (void)signal_children(SIGTERM);
        }
        nanosleep(&(struct timespec){.tv_nsec = STEP_NANOSECONDS}, NULL);
    }
}

// Passes signals on until the program ends or is to be ended, and returns its status as a shell gives it.
static int watch(pid_t program, pid_t caller, const sigset_t *signals) {
    while (true) {
        siginfo_t sent;
        int number = sigwaitinfo(signals, &sent);
        if (number == END_SIGNAL) {
            return 128 + SIGTERM;
        }
        if (number > 0 && number != SIGCHLD && sent.si_code == SI_USER && getppid() == caller) {
            kill(sent.si_pid == caller ? program : caller, number);
        }
        int status = 0;
        for (pid_t ended = waitpid(-1, &status, WNOHANG); ended > 0; ended = waitpid(-1, &status, WNOHANG)) {
            if (ended == program) {
                return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            }
        }
    }
}

static _Noreturn void keep(char *const *arguments, char *const *environment, const int *streams, bool is_apart,
                           int report, pid_t caller) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    follow(caller, END_SIGNAL);
    // Orphans become the keeper's children, whatever group or session they have moved to.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t keeper = getpid();
    pid_t program = fork();
    if (program == 0) {
        follow(keeper, SIGKILL);
        become(arguments, environment, streams, is_apart);
    }
    if (program <= 0) {
        fail(report);
    }
    // The keeper leaves the caller's group, takes another name and lets go of the caller's files, so it outlasts
    // whatever kills the caller, and holds none of its locks.
    setsid();
    prctl(PR_SET_NAME, "child-keeper");
    closefrom(0);
    int status = watch(program, caller, &all);
    end_descendants(caller);
    _exit(status);
}

pid_t keyway_start_child(char *const *arguments, char *const *environment, const int *streams, bool is_apart) {
    // A successful exec closes this pipe; a failed one sends its errno through it.
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0) {
        return -1;
    }
    // Were it ignored, as a parent can leave it, the kernel would discard the exit status.
    (void)signal(SIGCHLD, SIG_DFL);
    pid_t caller = getpid();
    pid_t keeper = fork();
    int failure = errno;
    if (keeper == 0) {
        keep(arguments, environment, streams, is_apart, report[1], caller);
    }
    close(report[1]);
    if (keeper > 0 && TEMP_FAILURE_RETRY(read(report[0], &failure, sizeof failure)) > 0) {
        keyway_end_child(keeper);
        keeper = -1;
    }
    close(report[0]);
    errno = failure;
    return keeper;
}

void keyway_end_child(pid_t keeper) {
    kill(keeper, END_SIGNAL);
    TEMP_FAILURE_RETRY(waitpid(keeper, NULL, 0));
}
