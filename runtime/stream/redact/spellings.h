/* The forms in which programs print a secret. */
#pragma once

#include <stddef.h>

/* From this many bytes on, any value is strong. */
enum { WEAK_LENGTH = 16 };

/* Text to look for. Of a weak value's, the first and last bytes only tell where it stands. */
struct spelling {
    const char *text;
    size_t shown_before, shown_after;
};

typedef void spelling_sink(void *context, const struct spelling *spelling);

/* `secret` is as in discover.h. A spelling has 3 bytes or more, and may come more than once. */
void spellings_of(const char *secret, spelling_sink *sink, void *context);
