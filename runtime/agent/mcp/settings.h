/* What the operator's flags and policy say about the sandbox. Read once, at the start. */
#pragma once

#include "oci/json.h"

struct settings {
    const char *id;
    bool named;            /* by the operator, so another sandbox may have the id */
    const char *workspace; /* its path in the sandbox, or NULL */
    bool draft;
    const char *image; /* or NULL */
    string_list try_flags;
    struct json *policy;
    int64_t longest_call; /* nanoseconds, or 0 for no limit */
    int64_t usual_call;
};

extern struct settings settings;

int settings_read(void);
/* A key's value, or NULL for `none`. */
const char *settings_key(const char *key);
bool settings_have_network(void);
