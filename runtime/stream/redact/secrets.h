/* Finds known secrets in a stream, in time that depends on neither their number nor their length.
 */
#pragma once

#include <stdbool.h>

#include "base/list.h"
#include "stream/redact/window.h"

/* The most bytes that all spellings of a sandbox's secrets may have, counting shared starts once.
 */
enum { SECRETS_SIZE_LIMIT = 2 << 20 };

struct secrets;

/* Where the search of one stream stands. It starts out zeroed. */
struct secrets_cursor {
    uint32_t state;
    uint64_t position;
};

/* `known` are as in discover.h. NULL on error. */
struct secrets *secrets_new(string_list known);
void secrets_free(struct secrets *secrets);

/* Hides what the window's new text completes. Returns the position where a value may have begun. */
uint64_t secrets_search(const struct secrets *secrets, struct secrets_cursor *cursor,
                        struct window *window);
/* How many of the last bytes searched are so much of a secret that they should wait for the rest.
 */
size_t secrets_long_prefix(const struct secrets *secrets, const struct secrets_cursor *cursor);
