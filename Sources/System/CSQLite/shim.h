#pragma once
#include <sqlite3.h>
#include <stddef.h>

// Swift does not import SQLITE_TRANSIENT. An empty value needs a pointer, or SQLite binds NULL.
static inline int keyway_bind_text(sqlite3_stmt *statement, int index, const char *text, size_t count) {
    return sqlite3_bind_text64(statement, index, text, count, SQLITE_TRANSIENT, SQLITE_UTF8);
}
static inline int keyway_bind_blob(sqlite3_stmt *statement, int index, const void *bytes, size_t count) {
    return sqlite3_bind_blob64(statement, index, count ? bytes : "", count, SQLITE_TRANSIENT);
}
