#pragma once
#include <stdbool.h>
#include <sys/types.h>

/// Starts a program, found as `execvp` finds it, with no signal blocked. Returns the id of its keeper, or -1 with `errno`
/// set. The three `streams` become its standard input, output and error; for -1 it inherits the caller's. It stays in
/// the caller's process group, and so keeps the terminal, unless it `is_apart`.
///
/// The keeper is a process that stands between the caller and the program, and passes signals both ways. When the
/// program ends, it ends every process that the program left behind, and exits with the program's status as a shell
/// gives it. If the calling thread ends first, even by SIGKILL, it ends them all.
///
/// This is in C because Swift cannot call `fork`.
pid_t keyway_start_child(char *const *arguments, char *const *environment, const int *streams, bool is_apart);

/// Ends the program and all that it started, and waits for its keeper.
void keyway_end_child(pid_t keeper);
