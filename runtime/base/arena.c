#include "base/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A start makes thousands of small allocations, and a malloc for each took 3% of its time. Under
 * AddressSanitizer each still gets a chunk of its own, so that every boundary is seen. */
#ifdef ARENA_UNPOOLED
enum { CHUNK_SIZE = 0, ALIGNMENT = 1 };
#else
enum { CHUNK_SIZE = 8192, ALIGNMENT = _Alignof(max_align_t) };
#endif

struct chunk {
    struct chunk *older;
    char *free, *end; /* the bytes between them are zero */
    _Alignas(max_align_t) char bytes[];
};

static struct chunk *newest;

static _Noreturn void out_of_memory(void)
{
    fputs("agentsbx: out of memory\n", stderr);
    abort();
}

void *arena_alloc(size_t size)
{
    if (size >= SIZE_MAX / 2)
        out_of_memory();
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!newest || size >= (size_t)(newest->end - newest->free)) {
        size_t room = MAX(size, (size_t)CHUNK_SIZE);
        struct chunk *chunk = calloc(1, sizeof(*chunk) + room);

        if (!chunk)
            out_of_memory();
        *chunk = (struct chunk){newest, chunk->bytes, chunk->bytes + room};
        newest = chunk;
    }
    newest->free += size;
    return newest->free - size;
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
    char usual[256];

    va_start(arguments, format);
    int length = vsnprintf(usual, sizeof(usual), format, arguments);
    va_end(arguments);
    if (length < 0)
        out_of_memory();
    if ((size_t)length < sizeof(usual))
        return arena_copy(usual, (size_t)length);

    char *text = arena_alloc((size_t)length + 1);
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

/* A mark is the address of the first byte that was free. */
struct arena_block *arena_mark(void)
{
    return newest ? (void *)newest->free : NULL;
}

void arena_release(struct arena_block *mark)
{
    uintptr_t place = (uintptr_t)mark;

    while (newest && (place < (uintptr_t)newest->bytes || place > (uintptr_t)newest->free)) {
        struct chunk *chunk = newest;

        newest = chunk->older;
        free(chunk);
    }
    if (newest) {
        memset(mark, 0, (uintptr_t)newest->free - place);
        newest->free = (char *)mark;
    }
}

struct arena *arena_swap(struct arena *other)
{
    struct arena *current = (void *)newest;

    newest = (void *)other;
    return current;
}
