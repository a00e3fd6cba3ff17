#include "arguments.h"

static char **saved;

// glibc gives constructors the arguments of main.
__attribute__((constructor)) static void save(int argc, char **argv) {
    (void)argc;
    saved = argv;
}

char *const *keyway_argv(void) { return saved; }
