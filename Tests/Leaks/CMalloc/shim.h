#pragma once
// mallinfo2, which Swift's Glibc module leaves out.
#include <malloc.h>
