// What the parts of libkeyway-hid.so share.
//
// `keyway virtual run --hid` preloads the library, and names a folder in KEYWAY_HID. The folder holds the key's socket,
// "hidraw", and a small sysfs tree, "sys". The library shows the socket as /dev/hidraw99, and lays the tree over /sys.
// Sources/KeywayVirtual/Serving/HidrawFolder.swift writes the folder, and uses the same names and numbers.
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

// The kernel's own nodes end at hidraw63, so a program that misses the library never opens a real device by this name.
#define NODE_NAME "hidraw99"
// A major number that Linux sets aside for local use.
enum { NODE_MAJOR = 60, NODE_MINOR = 99 };

// Everything else is hidden, so that it cannot collide with a program's own names.
#define EXPORT __attribute__((visibility("default")))

// The C library's function that the calling one stands in for.
#define NEXT(name)                                                                                                     \
    ({                                                                                                                 \
        static __typeof__(&(name)) _Atomic next;                                                                       \
        if (!next) {                                                                                                   \
            next = (__typeof__(&(name)))dlsym(RTLD_NEXT, #name);                                                       \
        }                                                                                                              \
        (__typeof__(&(name)))next;                                                                                     \
    })

// Room for any path that leads to the key's files. A longer one is left as it is.
typedef struct {
    char text[512];
} path_buffer;

// Where `path` really is: a path in `buffer` if it names one of the key's files, and otherwise `path` itself.
// A relative path starts at the open folder `folder`, as in openat.
const char *redirect(int folder, const char *path, path_buffer *buffer);

// Whether `path`, as `redirect` returned it, is the socket behind the node.
bool is_node_path(const char *path);

// Whether `descriptor` is a connection to that socket. It leaves errno as it was.
bool is_node(int descriptor);

// Connects to that socket, as `open` with these flags would open the node.
int open_node(int flags);

// Whether `descriptor` is a file or folder of the key's sysfs tree.
bool is_in_sysfs_tree(int descriptor);
