#pragma once
// Kernel and glibc interfaces that Swift's Glibc module leaves out.
#include <linux/falloc.h>
#include <linux/uhid.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/types.h>

// glibc declares these only under _GNU_SOURCE.
int fallocate(int file, int mode, off_t offset, off_t length);
ssize_t tee(int from, int to, size_t count, unsigned int flags);
