/* The little of TOML that set-up needs. It is no parser: it reads the one-setting-a-line form that
 * containerd prints, and containerd itself judges whatever we write. */
#pragma once

#include <stdbool.h>

#include "base/list.h"

struct toml_setting {
    const char *name;  /* table and key, joined by dots, without quotes */
    const char *value; /* as written */
};

typedef LIST(struct toml_setting) toml_settings;

/* Lines that are neither a table's header nor `key = value` are skipped. */
toml_settings toml_read(const char *text);
/* The first setting whose name ends so, or NULL. */
const struct toml_setting *toml_find(toml_settings settings, const char *ending);
/* Whether the value is one that Go reads the same as no value. */
bool toml_is_zero(const char *value);

/* These return arena memory. */
const char *toml_quote(const char *text);
const char *toml_unquote(const char *text);
/* The string that a value starts with, whatever comment follows, or NULL. Escapes are not read. */
const char *toml_leading_string(const char *value);
