/* Finds known values in a stream, in time that depends on neither their number nor their length. */
#pragma once

#include "base/list.h"
#include "stream/redact/window.h"

enum { SECRETS_SIZE_LIMIT = 256 << 10 };

struct secrets;

/* NULL on error. Arena memory. */
struct secrets *secrets_new(string_list values);
size_t secrets_longest(const struct secrets *secrets);

/* Hides what the window's new text completes. Returns the position where a value may have begun. */
uint64_t secrets_search(struct secrets *secrets, struct window *window);
