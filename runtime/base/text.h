/* Strings: comparing, splitting, whole-string numbers, and making hostile text safe to show. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"

/* NULL equals only NULL. */
bool text_equal(const char *left, const char *right);
bool text_empty(const char *text);
/* What follows the prefix, or NULL if the text doesn't start with it. */
const char *text_after(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
bool text_listed(string_list list, const char *text);
/* FNV-1a: for names and change marks, never where someone gains by a collision. */
uint64_t text_hash(const char *text);

/* These return arena memory. text_split drops empty pieces. */
char *text_trim(const char *text);
string_list text_split(const char *text, const char *separators);
char *text_join(string_list list, const char *separator);

/* The whole string must be a decimal number within the range. */
int text_to_int(const char *text, int64_t min, int64_t max, int64_t *number);
int text_to_uint(const char *text, uint64_t max, uint64_t *number);

/* The length of the valid UTF-8 character at the start of the bytes, or 0 if there is none. */
size_t text_utf8_length(const char *bytes, size_t size);
/* One line of valid UTF-8: control characters and stray bytes become \xNN. Arena memory. */
char *text_printable(const char *text);

/* The value of NAME in a list of NAME=VALUE, where the last one wins, or NULL. */
const char *env_get(string_list env, const char *name);
/* A new list with NAME set to the value. */
string_list env_with(string_list env, const char *name, const char *value);
