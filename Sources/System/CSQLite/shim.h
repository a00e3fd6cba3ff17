#pragma once
#include <sqlite3.h>
// For making a database's files as another user.
#include <sys/fsuid.h>
