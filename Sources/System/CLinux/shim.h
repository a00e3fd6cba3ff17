#pragma once
// Kernel interfaces that Swift's Glibc module leaves out.
#include <linux/uhid.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
