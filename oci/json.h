/* JSON values in the arena, read and written with yajl. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"

enum { JSON_SIZE_LIMIT = 16 << 20, JSON_DEPTH_LIMIT = 64, JSON_VALUE_LIMIT = 500000 };

enum json_kind { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json {
    enum json_kind kind;
    bool boolean;
    const char *key;  /* its name, in an object */
    const char *text; /* a string, or a number as it was written */
    LIST(struct json *) children;
};

/* NULL on error, which gives the line. A byte order mark is skipped; a NUL in a string is refused.
 */
struct json *json_parse(const char *text, size_t size, bool allow_comments);
/* The same for a file, whose name the error gives. */
struct json *json_read(int dir, const char *path, bool allow_comments);

/* The member of an object, or NULL. Of two with one name, the last wins. `object` may be NULL. */
struct json *json_get(const struct json *object, const char *key);
/* "a string", "an object" and so on, for messages. */
const char *json_kind_name(enum json_kind kind);

struct json *json_new(enum json_kind kind);
struct json *json_bool(bool value);
struct json *json_int(int64_t value);
struct json *json_uint(uint64_t value);
struct json *json_real(double value, int decimals);
/* NULL gives null. The text is not copied. */
struct json *json_string(const char *text);
struct json *json_strings(string_list list);
/* Both return the value. json_set replaces a member of that name. */
struct json *json_append(struct json *array, struct json *value);
struct json *json_set(struct json *object, const char *key, struct json *value);

/* Always valid JSON: bytes that aren't UTF-8 become U+FFFD. Ends with a newline. Arena memory. */
char *json_format(const struct json *value, bool pretty);
