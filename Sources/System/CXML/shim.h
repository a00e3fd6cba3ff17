#pragma once
// libxml2 is loaded on first use, so neither it nor its headers are needed to build. These values and layouts are the
// same in libxml2.so.2 and libxml2.so.16.

enum {
    // Without this, any end tag inside a script ends the script.
    HTML_PARSE_RECOVER = 1 << 0,
    HTML_PARSE_NOERROR = 1 << 5,
    HTML_PARSE_NOWARNING = 1 << 6,
    HTML_PARSE_NONET = 1 << 11,
    HTML_PARSE_IGNORE_ENC = 1 << 21,
};

// The callbacks of xmlSAXHandler. With all the others null, libxml2 builds no tree and loads no entity.
struct keyway_html_handler {
    void *declarations[14];
    void (*startElement)(void *user, const char *name, const char **attributes);
    void (*endElement)(void *user, const char *name);
    void *text_and_errors[9];
    void (*cdataBlock)(void *user, const char *text, int count);
    void *externalSubset;
};

// The start of xmlParserCtxt. Before 2.11, no function sets the first two members, and none reads the others.
struct keyway_html_parser {
    struct keyway_html_handler *handler;
    void *user;
    void *state[55];
    void *dict;
    const char **atts;
    int maxatts;
};

_Static_assert(sizeof(void *) == 8, "the size of state is that of a 64-bit system");
