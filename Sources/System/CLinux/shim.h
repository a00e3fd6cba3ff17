#pragma once
// Kernel and glibc interfaces that Swift's Glibc module leaves out.
#include <linux/uhid.h>
#include <malloc.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/types.h>

// glibc declares it only under _GNU_SOURCE.
ssize_t tee(int from, int to, size_t count, unsigned int flags);
