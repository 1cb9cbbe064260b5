#include "base/frame.h"

#include <endian.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/error.h"

enum { HEADER = 5, CHUNK = 64 << 10 };

static char *make_room(struct buffer *buffer, size_t size)
{
    size_t used = buffer_size(buffer);

    if (buffer->start && buffer->start >= used) {
        memmove(buffer->bytes, buffer->bytes + buffer->start, used);
        buffer->start = 0;
        buffer->end = used;
    }
    if (!buffer->bytes || buffer->end + size > buffer->capacity) {
        buffer->capacity = 2 * buffer->end + size + 1;
        buffer->bytes = realloc(buffer->bytes, buffer->capacity);
        if (!buffer->bytes)
            abort();
    }
    return buffer->bytes + buffer->end;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(make_room(buffer, size), bytes, size);
    buffer->end += size;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

int buffer_send(struct buffer *buffer, int socket)
{
    if (!buffer_size(buffer))
        return 0;
    ssize_t sent = send(socket, buffer->bytes + buffer->start, buffer_size(buffer),
                        MSG_DONTWAIT | MSG_NOSIGNAL);

    if (sent < 0)
        return errno == EAGAIN ? 0 : error_errno("send");
    buffer->start += (size_t)sent;
    return 0;
}

void buffer_send_or_end(struct buffer *buffer, int socket)
{
    if (buffer_send(buffer, socket) == 0)
        return;
    buffer_free(buffer);
    shutdown(socket, SHUT_WR);
}

int buffer_receive(struct buffer *buffer, int socket)
{
    ssize_t size = recv(socket, make_room(buffer, CHUNK), CHUNK, MSG_DONTWAIT);

    if (size < 0)
        return errno == EAGAIN ? 1 : error_errno("receive");
    buffer->end += (size_t)size;
    return size > 0;
}

void frame_add(struct buffer *buffer, int kind, const void *bytes, size_t size)
{
    uint32_t length = htole32((uint32_t)size);

    buffer_add(buffer, &(char){(char)kind}, 1);
    buffer_add(buffer, &length, sizeof(length));
    buffer_add(buffer, bytes, size);
}

int frame_take(struct buffer *buffer, size_t limit, struct frame *frame)
{
    uint32_t length;

    if (buffer_size(buffer) < HEADER)
        return 0;
    char *header = buffer->bytes + buffer->start;
    memcpy(&length, header + 1, sizeof(length));
    length = le32toh(length);
    if (length > limit)
        return error_new("a frame of %u bytes is over the limit of %zu", length, limit);
    if (buffer_size(buffer) - HEADER < length)
        return 0;
    *frame = (struct frame){(unsigned char)*header, header + HEADER, length};
    buffer->start += HEADER + length;
    return 1;
}
