#include "proxy/bytes.h"

#include <stdlib.h>
#include <string.h>

void bytes_add(struct bytes *bytes, const void *data, size_t size)
{
    size_t needed = bytes->size + size + 1;

    if (!bytes->data || needed > bytes->capacity) {
        bytes->capacity = needed + needed / 4;
        bytes->data = realloc(bytes->data, bytes->capacity);
        if (!bytes->data)
            abort();
    }
    if (size)
        memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
    bytes->data[bytes->size] = '\0';
}

void bytes_add_text(struct bytes *bytes, const char *text)
{
    bytes_add(bytes, text, strlen(text));
}

void bytes_keep_last(struct bytes *bytes, size_t size)
{
    if (size >= bytes->size)
        return;
    memmove(bytes->data, bytes->data + bytes->size - size, size + 1);
    bytes->size = size;
}

void bytes_free(struct bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct bytes){0};
}

const char *input_take(struct input *input, size_t size)
{
    const char *taken = input->at;

    input->at += size;
    input->size -= size;
    return taken;
}
