// Makes a connection to the key's socket answer as an open hidraw node does. Writes and polls need no help.
#include "view.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/hidraw.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define HID_FOLDER "/sys/class/hidraw/" NODE_NAME "/device/"

// Reads the start of a file in the key's sysfs tree, which is the one place that describes the device.
static int read_attribute(const char *path, void *contents, size_t size) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        errno = ENODEV;
        return -1;
    }
    ssize_t length = read(file, contents, size);
    close(file);
    return (int)length;
}

// Copies the value of the uevent line that starts with `prefix`, and its NUL, as far as they fit. Returns that length.
static int copy_property(const char *prefix, char *value, size_t size) {
    char lines[512] = "\n";
    if (read_attribute(HID_FOLDER "uevent", lines + 1, sizeof lines - 2) < 0) {
        return -1;
    }
    char *line = strstr(lines, prefix);
    char *start = line ? line + strlen(prefix) : lines;
    size_t length = strcspn(start, "\n");
    start[length++] = '\0';
    length = length < size ? length : size;
    memcpy(value, start, length);
    return (int)length;
}

static int copy_identity(struct hidraw_devinfo *info) {
    char id[32] = "";
    if (copy_property("\nHID_ID=", id, sizeof id - 1) < 0) {
        return -1;
    }
    // BUS:VENDOR:PRODUCT, in hexadecimal.
    char *rest = id;
    info->bustype = (__u32)strtoul(rest, &rest, 16);
    info->vendor = (__s16)strtoul(rest + 1, &rest, 16);
    info->product = (__s16)strtoul(rest + 1, &rest, 16);
    return 0;
}

static int answer(unsigned request, void *argument) {
    struct hidraw_report_descriptor *wanted = argument;
    unsigned char descriptor[256];
    int length;
    switch (_IOC_NR(request)) {
    case _IOC_NR(HIDIOCGRDESCSIZE):
        length = read_attribute(HID_FOLDER "report_descriptor", descriptor, sizeof descriptor);
        *(int *)argument = length;
        return length < 0 ? -1 : 0;
    case _IOC_NR(HIDIOCGRDESC):
        return read_attribute(HID_FOLDER "report_descriptor", wanted->value, wanted->size) < 0 ? -1 : 0;
    case _IOC_NR(HIDIOCGRAWINFO):
        return copy_identity(argument);
    case _IOC_NR(HIDIOCGRAWNAME(0)):
        return copy_property("\nHID_NAME=", argument, _IOC_SIZE(request));
    case _IOC_NR(HIDIOCGRAWPHYS(0)):
        return copy_property("\nHID_PHYS=", argument, _IOC_SIZE(request));
    case _IOC_NR(HIDIOCGRAWUNIQ(0)):
        return copy_property("\nHID_UNIQ=", argument, _IOC_SIZE(request));
    default:
        errno = ENOTTY;
        return -1;
    }
}

EXPORT int ioctl(int descriptor, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (_IOC_TYPE(request) != 'H' || !argument || !is_node(descriptor)) {
        return NEXT(ioctl)(descriptor, request, argument);
    }
    return answer((unsigned)request, argument);
}

// A socket reports an unplugged key as the end of its stream; hidraw reports it as an error.
static ssize_t after_read(int descriptor, size_t size, ssize_t length) {
    if (length == 0 && size > 0 && is_node(descriptor)) {
        errno = EIO;
        return -1;
    }
    return length;
}

EXPORT ssize_t read(int descriptor, void *bytes, size_t size) {
    return after_read(descriptor, size, NEXT(read)(descriptor, bytes, size));
}

// What programs built with _FORTIFY_SOURCE call.
EXPORT ssize_t __read_chk(int descriptor, void *bytes, size_t size, size_t room) {
    return after_read(descriptor, size, NEXT(__read_chk)(descriptor, bytes, size, room));
}
