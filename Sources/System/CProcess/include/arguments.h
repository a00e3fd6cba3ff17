#pragma once
#include <stdbool.h>

// The process's argv, which ends with NULL. Swift's CommandLine is empty where /proc is not mounted, as in a chroot.
char *_Nullable const *_Nonnull keyway_argv(void);

// Whether the process was started with this standard descriptor closed, as by `<&-`.
bool keyway_was_closed(int descriptor);
