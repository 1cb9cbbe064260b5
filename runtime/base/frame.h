/* Frames on a stream socket: a byte for the kind, four of length with the lowest first, and that
 * many bytes. The buffers are not in the arena, and start zeroed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct buffer {
    char *bytes; /* those from `start` to `end` count */
    size_t start, end, capacity;
};

struct frame {
    int kind;
    char *bytes; /* in the buffer, until it next grows */
    size_t size;
};

static inline size_t buffer_size(const struct buffer *buffer)
{
    return buffer->end - buffer->start;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_free(struct buffer *buffer);
/* Neither waits. The second returns 0 at the end of the stream, and otherwise 1. */
int buffer_send(struct buffer *buffer, int socket);
int buffer_receive(struct buffer *buffer, int socket);
/* After a failure the peer sees the end of the stream, and not a stream with a gap. */
void buffer_send_or_end(struct buffer *buffer, int socket);

void frame_add(struct buffer *buffer, int kind, const void *bytes, size_t size);
/* 1 with the first frame, 0 if it is not whole yet, or -1 if it is longer than `limit`. */
int frame_take(struct buffer *buffer, size_t limit, struct frame *frame);
