#pragma once
// The process's argv, which ends with NULL. Swift's CommandLine is empty where /proc is not mounted, as in a chroot.
char *_Nullable const *_Nonnull keyway_argv(void);
