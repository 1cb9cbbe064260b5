/* Runs text through an output, for the tests of the cap and of redaction. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/text.h"
#include "stream/output.h"

struct result {
    char *text;
    size_t size, capacity;
    struct output_counts counts;
};

static inline void collect(void *context, const char *bytes, size_t size)
{
    struct result *result = context;

    assert_true(result->size + size < result->capacity);
    memcpy(result->text + result->size, bytes, size);
    result->size += size;
}

static inline struct output *open_output(const struct policy *policy, string_list secrets,
                                         struct result *result, size_t size)
{
    *result = (struct result){.text = arena_alloc(size + 256), .capacity = size + 256};
    struct output *output = output_new(policy, secrets, collect, result);

    assert_non_null(output);
    return output;
}

static inline size_t random_below(unsigned *seed, size_t limit)
{
    return (size_t)rand_r(seed) % limit;
}

/* In writes of random sizes up to `largest`, or in one if that is 0. */
static inline struct result run_split(const struct policy *policy, string_list secrets,
                                      const char *text, size_t largest, unsigned seed)
{
    size_t size = strlen(text);
    struct result result;
    struct output *output = open_output(policy, secrets, &result, size);

    for (size_t done = 0, step; done < size; done += step) {
        step = largest ? 1 + random_below(&seed, largest) : size;
        output_write(output, text + done, MIN(step, size - done));
    }
    output_finish(output);
    result.counts = output_counts(output);
    output_free(output);
    return result;
}

static inline char *repeat(const char *piece, size_t times)
{
    char *text = arena_alloc(strlen(piece) * times + 1), *end = text;

    while (times--)
        end = stpcpy(end, piece);
    return text;
}
