/* What the tests of the cap and of redaction share. */
#pragma once

#include <stdlib.h>
#include <sys/param.h>

#include "base/text.h"
#include "test.h"

struct result {
    char *text;
    size_t size, capacity;
    uint64_t redactions;
};

/* With room for a text of this size, and a marker. */
static inline struct result empty_result(size_t size)
{
    return (struct result){.text = arena_alloc(size + 256), .capacity = size + 256};
}

static inline void collect(void *context, const char *bytes, size_t size)
{
    struct result *result = context;

    assert_true(result->size + size < result->capacity);
    memcpy(result->text + result->size, bytes, size);
    result->size += size;
}

static inline size_t random_below(unsigned *seed, size_t limit)
{
    return (size_t)rand_r(seed) % limit;
}

static inline char *repeat(const char *piece, size_t times)
{
    char *text = arena_alloc(strlen(piece) * times + 1), *end = text;

    while (times--)
        end = stpcpy(end, piece);
    return text;
}
