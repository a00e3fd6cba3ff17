#pragma once
// For the constants alone. The library is loaded on first use.
#include <sqlite3.h>
