/* A tool's result: text, then notes, then pictures. A model's context is small, and clients close
 * on a long line, so each part is bounded. */
#pragma once

#include "base/error.h"
#include "oci/json.h"

enum { PAGE_SIZE_LIMIT = 32 << 10, PICTURE_LIMIT = 3 << 20 };

struct result {
    string_list sections, notes;
    LIST(struct json *) pictures;
    size_t picture_bytes;
    bool failed;
};

/* Adds text, under a heading unless that is NULL. A NUL shows as U+FFFD. Empty text adds nothing.
 */
void result_text(struct result *result, const char *heading, const char *bytes, size_t size);
/* Adds a line of our own, which is never cut away. */
void result_note(struct result *result, const char *format, ...) PRINTF_LIKE(2);
void result_picture(struct result *result, const char *mime_type, const char *base64);
/* The type of a picture that models can see, or NULL. */
const char *picture_type(const char *bytes, size_t size);

/* Adds one page of the bytes, from about `offset`. Returns where the next page starts. */
size_t result_page(struct result *result, const char *bytes, size_t size, size_t offset);

/* Text of more than a page loses its middle, and is kept whole for `process` under an id. */
struct json *result_json(struct result *result);
struct json *result_of_error(const char *message);

#define OUTPUT_ID_PREFIX "output-"
/* The whole text that has such an id, or NULL. */
const char *result_kept(const char *id, size_t *size);
