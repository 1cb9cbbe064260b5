/* A growing buffer, outside the arena since connections end in any order. */
#pragma once

#include <stddef.h>

struct bytes {
    char *data;
    size_t size, capacity;
};

/* What is left of some input. */
struct input {
    const char *at;
    size_t size;
};

/* There is always a NUL after the contents. */
void bytes_add(struct bytes *bytes, const void *data, size_t size);
void bytes_add_text(struct bytes *bytes, const char *text);
void bytes_keep_last(struct bytes *bytes, size_t size);
void bytes_free(struct bytes *bytes);

/* Returns the start of what it took. */
const char *input_take(struct input *input, size_t size);
