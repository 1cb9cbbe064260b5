/* The :authority and Host of cleartext HTTP/2 requests (RFC 9113; HPACK is RFC 7541).
 *
 * A value enters HPACK's dynamic table only as a literal, and is judged then. So the table here
 * keeps no values, only the kind of each entry, and needs no eviction: an index counts from the
 * newest, and one that the server has evicted is an error to it. */
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "gateway/inspector.h"
#include "gateway/reader.h"

/* What follows "PRI * HTTP/2.0\r\n". */
#define PREFACE_REST "\r\nSM\r\n\r\n"

enum { FRAME_HEADERS = 1, FRAME_CONTINUATION = 9 };
enum { FLAG_END_HEADERS = 4, FLAG_PADDED = 8, FLAG_PRIORITY = 0x20, PRIORITY_SIZE = 5 };
enum { STATIC_AUTHORITY = 1, STATIC_GET, STATIC_POST, STATIC_HOST = 38, FIRST_DYNAMIC = 62 };
enum { TEXT_SIZE = HOST_NAME_SIZE + sizeof("[]:65535") };

enum field_kind { FIELD_OTHER, FIELD_HOST, FIELD_METHOD, FIELD_CONNECT, FIELD_UNKNOWN };

struct request {
    char authority[TEXT_SIZE];
    bool connect, indexed_host;
};

/* An integer whose first byte has `bits` bits for it. */
static uint32_t read_integer(struct reader *block, unsigned bits)
{
    uint32_t most = (1U << bits) - 1, number = reader_number(block, 1) & most;

    for (unsigned shift = 0, more = number == most; more; shift += 7) {
        uint32_t byte = reader_number(block, 1);

        if (shift > 21) {
            block->failed = true;
            return 0;
        }
        number += (byte & 0x7f) << shift;
        more = byte & 0x80;
    }
    return number;
}

/* HPACK's Huffman code is canonical, so its symbols by length define it. Longer codes, and NUL at
 * the head of the last row, are for bytes that no host name has. */
static bool decode_huffman(struct reader code, char text[TEXT_SIZE])
{
    static const char *const symbols[] = {"",
                                          "",
                                          "",
                                          "",
                                          "012aceiost",
                                          " %-./3456789=A_bdfghlmnpru",
                                          ":BCDEFGHIJKLMNOPQRSTUVWYjkqvwxyz",
                                          "&*,;XZ",
                                          "",
                                          "!\"()?",
                                          "'+|",
                                          "#>",
                                          "\1$@[]~"};
    size_t size = 0, length = 0, rank = 0;

    for (size_t bit = 0; bit < code.size * 8; bit++) {
        if (length == sizeof(symbols) / sizeof(*symbols) || size == TEXT_SIZE - 1)
            return false;
        size_t count = strlen(symbols[length]);

        rank = rank << 1 | (code.bytes[bit / 8] >> (7 - bit % 8) & 1);
        if (rank < count) {
            text[size++] = symbols[length][rank];
            length = rank = 0;
        } else {
            rank -= count;
            length++;
        }
    }
    text[size] = '\0';
    return length < 8;
}

/* False if the string is too long or strange to be a host name. It is consumed either way. */
static bool read_string(struct reader *block, char text[TEXT_SIZE])
{
    bool huffman = block->size && *block->bytes & 0x80;
    struct reader string = reader_take(block, read_integer(block, 7));

    if (huffman)
        return decode_huffman(string, text);
    if (string.size >= TEXT_SIZE || memchr(string.bytes, '\0', string.size))
        return false;
    *(char *)mempcpy(text, string.bytes, string.size) = '\0';
    return true;
}

static enum field_kind kind_at(const struct inspector *inspector, uint32_t index)
{
    uint64_t inserted = inspector->http2.inserted;

    if (index == STATIC_AUTHORITY || index == STATIC_HOST)
        return FIELD_HOST;
    if (index < FIRST_DYNAMIC)
        return index == STATIC_GET || index == STATIC_POST ? FIELD_METHOD : FIELD_OTHER;
    if (index - FIRST_DYNAMIC >= MIN(inserted, HPACK_ENTRIES))
        return FIELD_UNKNOWN;
    return inspector->hpack_kinds[(inserted - 1 - (index - FIRST_DYNAMIC)) % HPACK_ENTRIES];
}

static enum field_kind read_name(struct reader *block)
{
    char name[TEXT_SIZE];

    if (!read_string(block, name))
        return FIELD_OTHER;
    if (strcasecmp(name, ":authority") == 0 || strcasecmp(name, "host") == 0)
        return FIELD_HOST;
    return strcasecmp(name, ":method") == 0 ? FIELD_METHOD : FIELD_OTHER;
}

static enum field_kind read_literal(const struct inspector *inspector, struct reader *block,
                                    unsigned bits, struct request *request)
{
    uint32_t index = read_integer(block, bits);
    enum field_kind kind = index ? kind_at(inspector, index) : read_name(block);
    char value[TEXT_SIZE];
    bool readable = read_string(block, value);

    if (kind == FIELD_METHOD || kind == FIELD_CONNECT)
        return readable && strcasecmp(value, "CONNECT") == 0 ? FIELD_CONNECT : FIELD_METHOD;
    if (kind != FIELD_HOST)
        return kind;
    if (!readable || (*request->authority && strcasecmp(request->authority, value) != 0))
        return FIELD_UNKNOWN;
    memcpy(request->authority, value, strlen(value) + 1);
    return FIELD_HOST;
}

/* The first bits say: an indexed field, a literal to insert, a new table size, another literal. */
static enum field_kind read_field(struct inspector *inspector, struct reader *block,
                                  struct request *request)
{
    uint8_t first = *block->bytes;
    enum field_kind kind = FIELD_OTHER;

    if (first & 0x80) {
        kind = kind_at(inspector, read_integer(block, 7));
        request->indexed_host |= kind == FIELD_HOST;
    } else if (first & 0x40) {
        kind = read_literal(inspector, block, 6, request);
        inspector->hpack_kinds[inspector->http2.inserted++ % HPACK_ENTRIES] = (uint8_t)kind;
    } else if (first & 0x20) {
        read_integer(block, 5);
    } else {
        kind = read_literal(inspector, block, 4, request);
    }
    return kind;
}

static enum inspection read_block(struct inspector *inspector)
{
    struct reader block = {inspector->buffer, inspector->size, false};
    struct request request = {0};

    inspector->size = 0;
    while (block.size) {
        enum field_kind kind = read_field(inspector, &block, &request);

        if (kind == FIELD_UNKNOWN || block.failed)
            return INSPECTION_UNREADABLE;
        request.connect |= kind == FIELD_CONNECT;
    }
    if (!request.connect)
        return inspector_judge_name(inspector, request.authority, strlen(request.authority));
    /* An indexed host may have been judged as a name only, which says nothing of its port. */
    if (request.indexed_host)
        return INSPECTION_UNREADABLE;
    return inspector_judge_target(inspector, request.authority, strlen(request.authority), 443);
}

/* Leaves only the frame's part of the header block in the buffer. */
static enum inspection end_header_frame(struct inspector *inspector, uint8_t type, uint8_t flags)
{
    uint8_t *start = inspector->buffer + inspector->http2.frame_start;
    struct reader payload = {start, inspector->size - inspector->http2.frame_start, false};
    size_t padding = type == FRAME_HEADERS && flags & FLAG_PADDED ? reader_number(&payload, 1) : 0;

    if (type == FRAME_HEADERS && flags & FLAG_PRIORITY)
        reader_take(&payload, PRIORITY_SIZE);
    if (payload.failed || padding > payload.size)
        return INSPECTION_UNREADABLE;
    memmove(start, payload.bytes, payload.size - padding);
    inspector->size = inspector->http2.frame_start + payload.size - padding;
    return flags & FLAG_END_HEADERS ? read_block(inspector) : INSPECTION_PASSED;
}

enum inspection inspector_read_http2(struct inspector *inspector, struct reader *input)
{
    struct http2_state *state = &inspector->http2;
    uint8_t byte = (uint8_t)reader_number(input, 1);

    if (state->preface_size < strlen(PREFACE_REST))
        return byte == (uint8_t)PREFACE_REST[state->preface_size++] ? INSPECTION_PASSED
                                                                    : INSPECTION_UNREADABLE;
    if (state->frame_size < sizeof(state->frame)) {
        state->frame[state->frame_size++] = byte;
        state->frame_start = inspector->size;
    } else if (inspector->size < INSPECTOR_LIMIT) {
        inspector->buffer[inspector->size++] = byte;
    } else {
        return INSPECTION_UNREADABLE;
    }
    if (state->frame_size < sizeof(state->frame))
        return INSPECTION_PASSED;

    struct reader header = {state->frame, sizeof(state->frame), false};
    size_t length = reader_number(&header, 3);
    uint8_t type = (uint8_t)reader_number(&header, 1), flags = (uint8_t)reader_number(&header, 1);
    bool has_headers = type == FRAME_HEADERS || type == FRAME_CONTINUATION;

    if (has_headers && inspector->size - state->frame_start < length)
        return INSPECTION_PASSED;
    state->frame_size = 0;
    inspector->skip = has_headers ? 0 : length;
    return has_headers ? end_header_frame(inspector, type, flags) : INSPECTION_PASSED;
}
