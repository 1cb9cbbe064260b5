/* What `tokens` and `pii` look for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct shape {
    const char *name;       /* the word in `redact` */
    const char *expression; /* for PCRE2 */
    /* If given, every match starts with one of these, which makes the search fast. */
    const char *const *prefixes;
    /* If given, a test that a match must pass as well. */
    bool (*confirm)(const char *match, size_t size);
};

/* Ends with an empty one. Several may share a name. */
extern const struct shape builtin_shapes[];
