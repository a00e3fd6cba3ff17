#pragma once
// The two structures of pcsc-lite's ABI. The library is loaded on first use, so that it need not be installed, and
// because its pkg-config file makes every dependent package's build warn.

typedef struct {
    const char *reader;
    void *user_data;
    unsigned long current_state;
    unsigned long event_state;
    unsigned long atr_length;
    unsigned char atr[33];
} pcsc_reader_state;

typedef struct {
    unsigned long protocol;
    unsigned long length;
} pcsc_io_request;
