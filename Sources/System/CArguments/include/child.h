#pragma once
#include <sys/types.h>

/// Starts a program, found as `execvp` finds it, that the kernel kills when the calling thread ends, even by SIGKILL.
/// It starts with no signal blocked. Returns its process id, or -1 with `errno` set if it cannot be started.
///
/// This is in C because `posix_spawn` cannot ask for that, and Swift cannot call `fork`.
pid_t keyway_start_child(char *const *arguments, char *const *environment);
