#pragma once
// Kernel and glibc interfaces that Swift's Glibc module leaves out.
#include <linux/uhid.h>
#include <malloc.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
