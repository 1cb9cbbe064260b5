#include "base/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One malloc for each allocation, so that AddressSanitizer sees every boundary. */
struct arena_block {
    struct arena_block *older;
    _Alignas(max_align_t) char bytes[];
};

static struct arena_block *newest;

static _Noreturn void out_of_memory(void)
{
    fputs("agentsbx: out of memory\n", stderr);
    abort();
}

void *arena_alloc(size_t size)
{
    struct arena_block *block = size < SIZE_MAX / 2 ? calloc(1, sizeof(*block) + size) : NULL;

    if (!block)
        out_of_memory();
    block->older = newest;
    newest = block;
    return block->bytes;
}

void *arena_array(size_t count, size_t size)
{
    size_t total;

    if (__builtin_mul_overflow(count, size, &total))
        out_of_memory();
    return arena_alloc(total);
}

void *arena_copy(const void *bytes, size_t size)
{
    void *copy = arena_alloc(size + 1);

    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strdup(const char *text)
{
    return arena_copy(text, strlen(text));
}

char *arena_printf(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        out_of_memory();
    char *copy = arena_copy(text, (size_t)length);
    free(text);
    return copy;
}

struct arena_block *arena_mark(void)
{
    return newest;
}

void arena_release(struct arena_block *mark)
{
    while (newest != mark) {
        struct arena_block *block = newest;

        newest = block->older;
        free(block);
    }
}
