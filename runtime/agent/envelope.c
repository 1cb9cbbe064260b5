#include "agent/envelope.h"

#include <endian.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"

static size_t payload_size(const char header[ENVELOPE_HEADER])
{
    uint32_t size;

    memcpy(&size, header + 1, sizeof(size));
    return be32toh(size);
}

char *envelope_pack(uint8_t kind, const void *bytes, size_t size)
{
    char *packed = arena_alloc(ENVELOPE_HEADER + size + 1);
    uint32_t length = htobe32((uint32_t)size);

    packed[0] = (char)kind;
    memcpy(packed + 1, &length, sizeof(length));
    if (size)
        memcpy(packed + ENVELOPE_HEADER, bytes, size);
    return packed;
}

int envelope_unpack(const char *bytes, size_t size, struct envelope *envelope)
{
    if (size < ENVELOPE_HEADER)
        return error_new("the frame has %zu bytes, which is less than its header", size);
    size -= ENVELOPE_HEADER;
    if (payload_size(bytes) != size)
        return error_new("the frame announces %zu bytes, but %zu follow", payload_size(bytes),
                         size);
    *envelope = (struct envelope){(uint8_t)bytes[0], bytes + ENVELOPE_HEADER, size};
    return 0;
}

int envelope_send(int fd, uint8_t kind, const void *bytes, size_t size)
{
    struct arena_block *mark = arena_mark();
    int result = fd_write_all(fd, envelope_pack(kind, bytes, size), ENVELOPE_HEADER + size);

    arena_release(mark);
    return result;
}

static int read_exactly(int fd, char *bytes, size_t size)
{
    while (size) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, bytes, size));

        if (got == 0)
            errno = EPIPE;
        if (got <= 0)
            return error_errno("read a message");
        bytes += got;
        size -= (size_t)got;
    }
    return 0;
}

int envelope_receive(int fd, size_t limit, struct envelope *envelope)
{
    char header[ENVELOPE_HEADER];

    if (read_exactly(fd, header, sizeof(header)) < 0)
        return -1;

    size_t size = payload_size(header);
    if (size > limit) {
        errno = EPROTO;
        return error_errno("a message of %zu bytes", size);
    }

    char *bytes = arena_alloc(size + 1);
    *envelope = (struct envelope){(uint8_t)header[0], bytes, size};
    return read_exactly(fd, bytes, size);
}

int envelope_send_fields(int fd, uint8_t kind, string_list fields)
{
    size_t size = 0;

    FOR_EACH(field, fields)
        size += strlen(*field) + 1;

    char *bytes = arena_alloc(size + 1), *end = bytes;
    FOR_EACH(field, fields)
        end = stpcpy(end, *field) + 1;
    return envelope_send(fd, kind, bytes, size);
}

string_list envelope_fields(const struct envelope *envelope)
{
    string_list fields = {0};

    for (size_t at = 0; at < envelope->size; at += strlen(envelope->bytes + at) + 1)
        LIST_APPEND(fields, envelope->bytes + at);
    return fields;
}
