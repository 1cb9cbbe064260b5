/* A target defines `fuzz`, and asserts what must hold for any input. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/arena.h"

/* `text` is the same bytes with a NUL after them. */
static void fuzz(const uint8_t *bytes, size_t size, const char *text);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct arena_block *mark = arena_mark();

    fuzz(bytes, size, arena_copy(bytes, size));
    arena_release(mark);
    return 0;
}

#define UNUSED __attribute__((unused))

static inline bool is_printable_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}
