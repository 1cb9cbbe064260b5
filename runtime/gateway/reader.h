/* A cursor over hostile bytes. Reading past the end yields nothing and marks the reader as failed,
 * so a parser checks once, when it is done. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct reader {
    const uint8_t *bytes;
    size_t size;
    bool failed;
};

/* The next bytes, as a reader of their own. */
static inline struct reader reader_take(struct reader *reader, size_t size)
{
    struct reader taken = {reader->bytes, size, false};

    if (reader->failed || size > reader->size) {
        *reader = (struct reader){reader->bytes, 0, true};
        return *reader;
    }
    reader->bytes += size;
    reader->size -= size;
    return taken;
}

/* Big-endian, of up to four bytes. */
static inline uint32_t reader_number(struct reader *reader, size_t size)
{
    struct reader digits = reader_take(reader, size);
    uint32_t number = 0;

    for (size_t i = 0; i < digits.size; i++)
        number = number << 8 | digits.bytes[i];
    return number;
}

/* A length of that many bytes, and then what it counts. */
static inline struct reader reader_counted(struct reader *reader, size_t length_size)
{
    return reader_take(reader, reader_number(reader, length_size));
}
