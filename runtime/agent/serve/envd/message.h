/* Reading the members of a client's JSON message. As in Protocol Buffers, one that is absent or
 * null leaves the output as it was. `object` may be NULL. Every error is EINVAL. */
#pragma once

#include "base/error.h"
#include "oci/json.h"

/* error_new, with an errno that chooses the answer's status. */
#define error_as(number, ...) (error_record(0, __VA_ARGS__), error_renumber(number), error_result())

int message_member(const struct json *object, const char *key, enum json_kind kind,
                   const struct json **value);
int message_text(const struct json *object, const char *key, const char **text);
int message_bool(const struct json *object, const char *key, bool *value);
int message_uint(const struct json *object, const char *key, uint64_t max, uint64_t *value);
/* These two add to the list. Variables come from an object, and replace those of the same name. */
int message_texts(const struct json *object, const char *key, string_list *texts);
int message_variables(const struct json *object, const char *key, string_list *env);

/* Text that is there, and not empty. */
int message_required(const struct json *object, const char *key, const char **text);

/* An object with one member. */
struct json *message_with(const char *key, struct json *value);
