#pragma once
// libcurl is loaded on first use, so neither it nor its headers are needed to build. These values are part of its
// stable ABI. Swift cannot call a variadic function, so each such call goes through a pointer here.
#include <stddef.h>

enum {
    CURLOPT_POSTFIELDSIZE = 60,
    CURLOPT_NOBODY = 44,
    CURLOPT_HTTP_VERSION = 84,
    CURLOPT_NOSIGNAL = 99,
    CURLOPT_CONNECT_ONLY = 141,
    CURLOPT_CONNECTTIMEOUT_MS = 156,
    CURLOPT_CERTINFO = 172,
    CURLOPT_SUPPRESS_CONNECT_HEADERS = 265,
    CURLOPT_MAXAGE_CONN = 288,
    CURLOPT_QUICK_EXIT = 322,
    CURLOPT_WRITEDATA = 10001,
    CURLOPT_URL = 10002,
    CURLOPT_ERRORBUFFER = 10010,
    CURLOPT_USERAGENT = 10018,
    CURLOPT_HTTPHEADER = 10023,
    CURLOPT_HEADERDATA = 10029,
    CURLOPT_COOKIEFILE = 10031,
    CURLOPT_CUSTOMREQUEST = 10036,
    CURLOPT_COOKIELIST = 10135,
    CURLOPT_COPYPOSTFIELDS = 10165,
    CURLOPT_NOPROXY = 10177,
    CURLOPT_PREREQDATA = 10313,
    CURLOPT_WRITEFUNCTION = 20011,
    CURLOPT_HEADERFUNCTION = 20079,
    CURLOPT_PREREQFUNCTION = 20312,
    CURLOPT_CAINFO_BLOB = 40309,

    CURLINFO_CAINFO = 0x100000 + 61,
    CURLINFO_CAPATH = 0x100000 + 62,
    CURLINFO_RESPONSE_CODE = 0x200000 + 2,
    CURLINFO_HTTP_CONNECTCODE = 0x200000 + 22,
    CURLINFO_OS_ERRNO = 0x200000 + 25,
    CURLINFO_COOKIELIST = 0x400000 + 28,
    CURLINFO_CERTINFO = 0x400000 + 34,
    CURLINFO_ACTIVESOCKET = 0x500000 + 44,

    CURLE_OK = 0,
    CURLE_COULDNT_RESOLVE_PROXY = 5,
    CURLE_COULDNT_RESOLVE_HOST = 6,
    CURLE_COULDNT_CONNECT = 7,
    CURLE_OPERATION_TIMEDOUT = 28,
    CURLE_SSL_CONNECT_ERROR = 35,
    CURLE_UNKNOWN_OPTION = 48,
    CURLE_PEER_FAILED_VERIFICATION = 60,
    CURLE_AGAIN = 81,

    CURL_GLOBAL_DEFAULT = 3,
    CURL_HTTP_VERSION_1_1 = 2,
    CURL_BLOB_COPY = 1,
    CURL_ERROR_SIZE = 256,
    CURL_WAIT_POLLIN = 1,
};

struct curl_slist { char *data; struct curl_slist *next; };
struct curl_certinfo { int num_of_certs; struct curl_slist **certinfo; };
struct curl_blob { const void *data; size_t len; unsigned int flags; };
struct curl_waitfd { int fd; short events; short revents; };
struct CURLMsg { int msg; void *easy_handle; union { void *whatever; int result; } data; };

typedef size_t (*keyway_curl_writer)(const char *bytes, size_t size, size_t count, void *context);
typedef int (*keyway_curl_gate)(void *context, char *remote, char *local, int remote_port, int local_port);
typedef int (*keyway_curl_variadic)(void *handle, int option, ...);

static inline int keyway_curl_long(const void *function, void *handle, int option, long value) {
    return ((keyway_curl_variadic)function)(handle, option, value);
}

static inline int keyway_curl_pointer(const void *function, void *handle, int option, const void *value) {
    return ((keyway_curl_variadic)function)(handle, option, value);
}
