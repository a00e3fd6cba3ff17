// Stands in for the C library's calls that take a path or describe a file, and points them at the key's files.
#include "view.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

_Static_assert(sizeof(long) == 8, "each call is taken to be the same as its twin whose name ends in 64");

// Exports the exported function `name` under a second symbol too.
#define ALIAS(name, symbol) __asm__(".globl " #symbol "\n.set " #symbol ", " #name)

// Defines a call that only has its `path` redirected.
#define REDIRECTED(type, name, folder, parameters, arguments)                                                          \
    EXPORT type name parameters {                                                                                      \
        path_buffer buffer;                                                                                            \
        path = redirect(folder, path, &buffer);                                                                        \
        return NEXT(name) arguments; /* NOLINT(bugprone-macro-parentheses) */                                          \
    }

// clang-format off
REDIRECTED(DIR *, opendir, AT_FDCWD, (const char *path), (path))
REDIRECTED(FILE *, fopen, AT_FDCWD, (const char *path, const char *mode), (path, mode))
REDIRECTED(int, access, AT_FDCWD, (const char *path, int mode), (path, mode))
REDIRECTED(int, faccessat, folder, (int folder, const char *path, int mode, int flags), (folder, path, mode, flags))
REDIRECTED(ssize_t, readlink, AT_FDCWD, (const char *path, char *target, size_t size), (path, target, size))
REDIRECTED(ssize_t, readlinkat, folder, (int folder, const char *path, char *target, size_t size),
           (folder, path, target, size))
REDIRECTED(ssize_t, getxattr, AT_FDCWD, (const char *path, const char *name, void *value, size_t size),
           (path, name, value, size))
REDIRECTED(ssize_t, lgetxattr, AT_FDCWD, (const char *path, const char *name, void *value, size_t size),
           (path, name, value, size))
// What programs built with _FORTIFY_SOURCE call. `room` is the size of the buffer, as the compiler knows it.
REDIRECTED(ssize_t, __readlink_chk, AT_FDCWD, (const char *path, char *target, size_t size, size_t room),
           (path, target, size, room))
REDIRECTED(ssize_t, __readlinkat_chk, folder, (int folder, const char *path, char *target, size_t size, size_t room),
           (folder, path, target, size, room))
// clang-format on
ALIAS(fopen, fopen64);

static int open_file(int folder, const char *path, int flags, mode_t mode) {
    path_buffer buffer;
    path = redirect(folder, path, &buffer);
    return is_node_path(path) && !(flags & O_PATH) ? open_node(flags) : NEXT(openat)(folder, path, flags, mode);
}

// The mode argument of `open`, which is there only if the flags can create a file.
#define MODE_AFTER(flags)                                                                                              \
    ({                                                                                                                 \
        va_list rest;                                                                                                  \
        va_start(rest, flags);                                                                                         \
        mode_t given = (flags) & O_CREAT || ((flags) & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;             \
        va_end(rest);                                                                                                  \
        given;                                                                                                         \
    })

EXPORT int open(const char *path, int flags, ...) { return open_file(AT_FDCWD, path, flags, MODE_AFTER(flags)); }
EXPORT int openat(int folder, const char *path, int flags, ...) {
    return open_file(folder, path, flags, MODE_AFTER(flags));
}
ALIAS(open, open64);
ALIAS(openat, openat64);

// What programs built with _FORTIFY_SOURCE call when they give no mode.
EXPORT int __open_2(const char *path, int flags) { return open_file(AT_FDCWD, path, flags, 0); }
EXPORT int __openat_2(int folder, const char *path, int flags) { return open_file(folder, path, flags, 0); }
ALIAS(__open_2, __open64_2);
ALIAS(__openat_2, __openat64_2);

// Makes the socket's status that of a character device, which libfido2 checks for.
static int describe_node(struct stat *status) {
    status->st_mode = S_IFCHR | S_IRUSR | S_IWUSR;
    status->st_rdev = makedev(NODE_MAJOR, NODE_MINOR);
    return 0;
}

EXPORT int fstat(int descriptor, struct stat *status) {
    int result = NEXT(fstat)(descriptor, status);
    return result == 0 && S_ISSOCK(status->st_mode) && is_node(descriptor) ? describe_node(status) : result;
}

EXPORT int fstatat(int folder, const char *path, struct stat *status, int flags) {
    path_buffer buffer;
    path = redirect(folder, path, &buffer);
    int result = NEXT(fstatat)(folder, path, status, flags);
    bool is_socket = result == 0 && S_ISSOCK(status->st_mode);
    return is_socket && (is_node_path(path) || is_node(folder)) ? describe_node(status) : result;
}

EXPORT int stat(const char *path, struct stat *status) { return fstatat(AT_FDCWD, path, status, 0); }
EXPORT int lstat(const char *path, struct stat *status) { return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW); }
ALIAS(fstat, fstat64);
ALIAS(fstatat, fstatat64);
ALIAS(stat, stat64);
ALIAS(lstat, lstat64);

// What programs built for glibc before 2.33 call, as those from conda and PyPI are. The version never varies.
EXPORT int __fxstat([[maybe_unused]] int version, int descriptor, struct stat *status) {
    return fstat(descriptor, status);
}
EXPORT int __fxstatat([[maybe_unused]] int version, int folder, const char *path, struct stat *status, int flags) {
    return fstatat(folder, path, status, flags);
}
EXPORT int __xstat([[maybe_unused]] int version, const char *path, struct stat *status) { return stat(path, status); }
EXPORT int __lxstat([[maybe_unused]] int version, const char *path, struct stat *status) { return lstat(path, status); }
ALIAS(__fxstat, __fxstat64);
ALIAS(__fxstatat, __fxstatat64);
ALIAS(__xstat, __xstat64);
ALIAS(__lxstat, __lxstat64);

EXPORT int statx(int folder, const char *path, int flags, unsigned mask, struct statx *status) {
    path_buffer buffer;
    path = redirect(folder, path, &buffer);
    int result = NEXT(statx)(folder, path, flags, mask, status);
    if (result == 0 && S_ISSOCK(status->stx_mode) && (is_node_path(path) || is_node(folder))) {
        status->stx_mode = S_IFCHR | S_IRUSR | S_IWUSR;
        status->stx_rdev_major = NODE_MAJOR;
        status->stx_rdev_minor = NODE_MINOR;
    }
    return result;
}

// libudev refuses a device whose folder is not on sysfs.
EXPORT int fstatfs(int descriptor, struct statfs *status) {
    int result = NEXT(fstatfs)(descriptor, status);
    if (result == 0 && is_in_sysfs_tree(descriptor)) {
        status->f_type = SYSFS_MAGIC;
    }
    return result;
}
ALIAS(fstatfs, fstatfs64);
