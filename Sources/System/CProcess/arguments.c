#define _GNU_SOURCE
#include "arguments.h"

#include <fcntl.h>
#include <unistd.h>

static char **saved;
static bool was_closed[STDERR_FILENO + 1];

// Runs before main, and so before the Swift runtime opens anything. glibc gives constructors the arguments of main.
__attribute__((constructor)) static void start(int argc, char **argv) {
    (void)argc;
    saved = argv;
    // Occupy each closed standard descriptor, or the next file opened would take its number and be read as input or
    // written over. An O_PATH descriptor fails reads and writes with EBADF, as a closed one does.
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        was_closed[descriptor] = fcntl(descriptor, F_GETFD) < 0;
        if (was_closed[descriptor] && open("/", O_PATH | O_CLOEXEC) != descriptor) {
            _exit(1);
        }
    }
}

char *const *keyway_argv(void) { return saved; }

bool keyway_was_closed(int descriptor) {
    return descriptor >= STDIN_FILENO && descriptor <= STDERR_FILENO && was_closed[descriptor];
}
