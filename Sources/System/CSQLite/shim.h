#pragma once
// For the constants alone. The library is loaded on first use.
#include <sqlite3.h>
// For making a database's files as another user.
#include <sys/fsuid.h>
