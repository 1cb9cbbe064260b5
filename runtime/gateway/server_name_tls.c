/* The server name in a ClientHello (RFC 8446, 4.1.2; RFC 6066, 3). */
#include <string.h>

#include "gateway/reader.h"
#include "gateway/server_name.h"

enum {
    RECORD_CHANGE_CIPHER = 20,
    RECORD_HANDSHAKE = 22,
    RECORD_APPLICATION_DATA = 23,
    RECORD_HEADER_SIZE = 5,
    MAJOR_VERSION = 3,
    CLIENT_HELLO = 1,
    VERSION_AND_RANDOM_SIZE = 2 + 32,
    EXTENSION_SERVER_NAME = 0,
    NAME_TYPE_HOST = 0,
};

/* Servers disagree on which of two names counts, so there must be just one. */
static bool read_server_name(struct reader extension, char *name)
{
    struct reader list = reader_counted(&extension, 2);
    uint32_t type = reader_number(&list, 1);
    struct reader host = reader_counted(&list, 2);

    return type == NAME_TYPE_HOST && host.size && !list.size && !extension.size &&
           server_name_copy(host.bytes, host.size, name);
}

static enum server_name read_hello(struct reader hello, char *name)
{
    enum server_name verdict = SERVER_NAME_ABSENT;

    reader_take(&hello, VERSION_AND_RANDOM_SIZE);
    reader_counted(&hello, 1); /* session */
    reader_counted(&hello, 2); /* ciphers */
    reader_counted(&hello, 1); /* compression */
    struct reader extensions = hello.size ? reader_counted(&hello, 2) : hello;
    while (extensions.size) {
        uint32_t type = reader_number(&extensions, 2);
        struct reader extension = reader_counted(&extensions, 2);

        if (type != EXTENSION_SERVER_NAME)
            continue;
        if (verdict == SERVER_NAME_FOUND || !read_server_name(extension, name))
            return SERVER_NAME_UNREADABLE;
        verdict = SERVER_NAME_FOUND;
    }
    return extensions.failed || hello.size ? SERVER_NAME_UNREADABLE : verdict;
}

/* A hello may be cut into any number of records. Some servers skip records of other types before
 * or between them, so those are not let through as if they were another protocol. */
static enum server_name read_records(struct reader records, char *name)
{
    uint8_t joined[SERVER_NAME_LIMIT];
    size_t size = 0;

    while (records.size >= RECORD_HEADER_SIZE) {
        if (reader_number(&records, 1) != RECORD_HANDSHAKE)
            return SERVER_NAME_UNREADABLE;
        reader_take(&records, 2);
        size_t length = reader_number(&records, 2);
        struct reader part = reader_take(&records, length < records.size ? length : records.size);
        memcpy(joined + size, part.bytes, part.size);
        size += part.size;

        struct reader message = {joined, size, false};
        if (size && reader_number(&message, 1) != CLIENT_HELLO)
            return SERVER_NAME_UNREADABLE;
        struct reader hello = reader_counted(&message, 3);
        if (!hello.failed)
            return read_hello(hello, name);
    }
    return SERVER_NAME_UNFINISHED;
}

enum server_name server_name_read_tls(const uint8_t *bytes, size_t size, char name[HOST_NAME_SIZE])
{
    if (size && (bytes[0] < RECORD_CHANGE_CIPHER || bytes[0] > RECORD_APPLICATION_DATA))
        return SERVER_NAME_ABSENT;
    if (size <= RECORD_HEADER_SIZE)
        return SERVER_NAME_UNFINISHED;
    /* Some servers ignore the version of the first record. */
    if (bytes[1] != MAJOR_VERSION &&
        (bytes[0] != RECORD_HANDSHAKE || bytes[RECORD_HEADER_SIZE] != CLIENT_HELLO))
        return SERVER_NAME_ABSENT;
    size = size < SERVER_NAME_LIMIT ? size : SERVER_NAME_LIMIT;
    return read_records((struct reader){bytes, size, false}, name);
}
