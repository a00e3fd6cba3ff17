// Decides which paths and descriptors belong to the key, and lists the key in /dev and /sys/class.
#include "view.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define NODE_PATH "/dev/" NODE_NAME
#define CLASS_PATH "/sys/class/hidraw"
#define DEVICE_PATH "/sys/devices/keyway-hid"
#define NUMBER_PATH "/sys/dev/char/60:99"

static struct sockaddr_un key = {.sun_family = AF_UNIX};
// Empty without KEYWAY_HID, and the library then changes nothing.
static char root[sizeof key.sun_path - sizeof "/hidraw" + 1];
static struct stat dev_folder, class_folder;

// Reads the variable before the program can clear its environment.
__attribute__((constructor)) static void start(void) {
    int saved = errno;
    const char *folder = getenv("KEYWAY_HID");
    if (folder && folder[0] == '/' && strlen(folder) < sizeof root) {
        (void)stat("/dev", &dev_folder);
        (void)stat("/sys/class", &class_folder);
        (void)snprintf(root, sizeof root, "%s", folder);
        (void)snprintf(key.sun_path, sizeof key.sun_path, "%s/hidraw", root);
    }
    errno = saved;
}

// The socket is absent while the key is unplugged.
static bool is_plugged(void) {
    int saved = errno;
    bool exists = syscall(SYS_faccessat, AT_FDCWD, key.sun_path, F_OK) == 0;
    errno = saved;
    return exists;
}

static bool is_under(const char *path, const char *top) {
    size_t length = strlen(top);
    return strncmp(path, top, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

// The path at which `descriptor`, or AT_FDCWD, is open.
static bool find_path(int descriptor, path_buffer *path) {
    char link[32] = "/proc/self/cwd";
    if (descriptor != AT_FDCWD) {
        (void)snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    }
    int saved = errno;
    long length = syscall(SYS_readlinkat, AT_FDCWD, link, path->text, sizeof path->text - 1);
    errno = saved;
    path->text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static bool join(path_buffer *result, const char *first, const char *second, const char *third) {
    return (size_t)snprintf(result->text, sizeof result->text, "%s%s%s", first, second, third) < sizeof result->text;
}

const char *redirect(int folder, const char *path, path_buffer *buffer) {
    // Nearly every path is settled here, without a system call.
    if (!root[0] || !path || !(strstr(path, "hidraw") || strstr(path, "keyway-hid") || strstr(path, "60:99"))) {
        return path;
    }
    // libudev walks a path one name at a time, with openat.
    path_buffer start, joined;
    const char *full = path;
    if (path[0] != '/') {
        if (!find_path(folder, &start) || !join(&joined, start.text, start.text[1] ? "/" : "", path)) {
            return path;
        }
        full = joined.text;
    }
    if (strcmp(full, NODE_PATH) == 0) {
        return key.sun_path;
    }
    if (!is_under(full, CLASS_PATH) && !is_under(full, DEVICE_PATH) && !is_under(full, NUMBER_PATH)) {
        return path;
    }
    return join(buffer, root, is_plugged() ? "" : "/unplugged", full) ? buffer->text : path;
}

bool is_node_path(const char *path) { return path == key.sun_path; }

bool is_node(int descriptor) {
    struct sockaddr_un peer = {0};
    socklen_t size = sizeof peer;
    int saved = errno;
    bool matches = root[0] && getpeername(descriptor, (struct sockaddr *)&peer, &size) == 0 &&
                   peer.sun_family == AF_UNIX && strncmp(peer.sun_path, key.sun_path, sizeof peer.sun_path) == 0;
    errno = saved;
    return matches;
}

// A packet socket keeps reports apart, as hidraw does, and gives each opener a queue of its own.
int open_node(int flags) {
    int node = socket(AF_UNIX, SOCK_SEQPACKET | (flags & O_CLOEXEC ? SOCK_CLOEXEC : 0), 0);
    if (node < 0) {
        return -1;
    }
    if (connect(node, (struct sockaddr *)&key, sizeof key) == 0 && fcntl(node, F_SETFL, flags & O_NONBLOCK) == 0) {
        return node;
    }
    int failure = errno == ECONNREFUSED ? ENODEV : errno;
    close(node);
    errno = failure;
    return -1;
}

bool is_in_sysfs_tree(int descriptor) {
    path_buffer path;
    return root[0] && find_path(descriptor, &path) && strstr(path.text, DEVICE_PATH);
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_ino == b->st_ino && a->st_dev == b->st_dev;
}

// Leaves the machine's own hidraw devices out of /dev, so that a test cannot pick a real key, and lists the virtual
// one. Its entry takes the place of "..", which POSIX lets a listing omit; so nothing is remembered between calls.
EXPORT struct dirent *readdir(DIR *stream) {
    static struct dirent node = {.d_ino = 1, .d_reclen = sizeof node, .d_type = DT_CHR, .d_name = NODE_NAME};
    static struct dirent class = {.d_ino = 1, .d_reclen = sizeof class, .d_type = DT_DIR, .d_name = "hidraw"};
    for (;;) {
        struct dirent *entry = NEXT(readdir)(stream);
        if (!entry || !root[0]) {
            return entry;
        }
        bool is_parent = strcmp(entry->d_name, "..") == 0;
        int descriptor = dirfd(stream);
        struct stat folder;
        if ((!is_parent && strncmp(entry->d_name, "hidraw", 6) != 0) || descriptor < 0 ||
            fstat(descriptor, &folder) != 0) {
            return entry;
        }
        bool is_dev = is_same_file(&folder, &dev_folder);
        if (!is_dev && !is_same_file(&folder, &class_folder)) {
            return entry;
        }
        if (is_parent) {
            return !is_dev ? &class : is_plugged() ? &node : entry;
        }
    }
}

EXPORT struct dirent64 *readdir64(DIR *stream) { return (struct dirent64 *)readdir(stream); }
