/* The server name in a ClientHello (RFC 8446, 4.1.2; RFC 6066, 3). */
#include <string.h>
#include <sys/param.h>

#include "gateway/inspector.h"
#include "gateway/reader.h"

enum {
    RECORD_HANDSHAKE = 22,
    RECORD_HEADER_SIZE = 5,
    MAJOR_VERSION = 3,
    CLIENT_HELLO = 1,
    VERSION_AND_RANDOM_SIZE = 2 + 32,
    EXTENSION_SERVER_NAME = 0,
    NAME_TYPE_HOST = 0,
};

/* Servers disagree on which of two names counts, so there must be just one. */
static bool read_server_name(struct reader extension, struct reader *host)
{
    struct reader list = reader_counted(&extension, 2);
    uint32_t type = reader_number(&list, 1);

    *host = reader_counted(&list, 2);
    return type == NAME_TYPE_HOST && host->size && !list.size && !extension.size &&
           !memchr(host->bytes, ':', host->size);
}

static enum inspection read_hello(struct inspector *inspector, struct reader hello)
{
    struct reader host = {0};

    reader_take(&hello, VERSION_AND_RANDOM_SIZE);
    reader_counted(&hello, 1); /* session */
    reader_counted(&hello, 2); /* ciphers */
    reader_counted(&hello, 1); /* compression */
    struct reader extensions = hello.size ? reader_counted(&hello, 2) : hello;
    while (extensions.size) {
        uint32_t type = reader_number(&extensions, 2);
        struct reader extension = reader_counted(&extensions, 2);

        if (type == EXTENSION_SERVER_NAME && (host.size || !read_server_name(extension, &host)))
            return INSPECTION_UNREADABLE;
    }
    if (extensions.failed || hello.size)
        return INSPECTION_UNREADABLE;
    inspector->skip = SKIP_ALL;
    return inspector_judge_name(inspector, (const char *)host.bytes, host.size);
}

/* A hello may be cut into any number of records. Some servers skip records of other types before
 * or between them, so those are not let through as if they were another protocol. */
static enum inspection read_records(struct inspector *inspector)
{
    struct reader records = {inspector->buffer, inspector->size, false};
    uint8_t joined[INSPECTOR_LIMIT];
    size_t size = 0;

    while (records.size >= RECORD_HEADER_SIZE) {
        if (reader_number(&records, 1) != RECORD_HANDSHAKE)
            return INSPECTION_UNREADABLE;
        reader_take(&records, 2);
        size_t length = reader_number(&records, 2);
        struct reader part = reader_take(&records, MIN(length, records.size));
        memcpy(joined + size, part.bytes, part.size);
        size += part.size;

        struct reader message = {joined, size, false};
        /* A length that doesn't begin with a zero byte is beyond our limit. */
        if ((size && reader_number(&message, 1) != CLIENT_HELLO) || (size > 1 && joined[1]))
            return INSPECTION_UNREADABLE;
        struct reader hello = reader_counted(&message, 3);
        if (!hello.failed)
            return read_hello(inspector, hello);
    }
    return inspector->size < INSPECTOR_LIMIT ? INSPECTION_PASSED : INSPECTION_UNREADABLE;
}

/* The bytes so far are too few to finish a request, so the HTTP reader cannot refuse them. */
static void leave_to_http(struct inspector *inspector)
{
    uint8_t first_bytes[RECORD_HEADER_SIZE + 1];
    struct reader input = {memcpy(first_bytes, inspector->buffer, sizeof(first_bytes)),
                           sizeof(first_bytes), false};

    inspector->size = 0;
    inspector->reading = READING_HTTP1;
    while (input.size && !inspector->skip)
        inspector_read_http1(inspector, &input);
}

enum inspection inspector_read_tls(struct inspector *inspector, struct reader *input)
{
    size_t limit = inspector->size <= RECORD_HEADER_SIZE ? RECORD_HEADER_SIZE + 1 : INSPECTOR_LIMIT;
    struct reader taken = reader_take(input, MIN(input->size, limit - inspector->size));
    const uint8_t *bytes = inspector->buffer;

    memcpy(inspector->buffer + inspector->size, taken.bytes, taken.size);
    inspector->size += taken.size;
    if (inspector->size <= RECORD_HEADER_SIZE)
        return INSPECTION_PASSED;
    /* Some servers ignore the version of the first record. */
    if (bytes[1] == MAJOR_VERSION ||
        (bytes[0] == RECORD_HANDSHAKE && bytes[RECORD_HEADER_SIZE] == CLIENT_HELLO))
        return read_records(inspector);
    leave_to_http(inspector);
    return INSPECTION_PASSED;
}
