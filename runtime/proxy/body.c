#include "proxy/body.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "proxy/http.h"

enum { CHUNK_DIGITS = 15 };
/* RFC 6455, 5.2. */
enum { FRAME_RESERVED = 0x70, FRAME_MASKED = 0x80, FRAME_LENGTH_16 = 126, FRAME_LENGTH_64 = 127 };

static void pass(struct body *body, const char *piece, size_t size, bool flush, struct bytes *out)
{
    if (body->mask)
        mask_feed(body->mask, piece, size, flush, out);
    else
        bytes_add(out, piece, size);
}

static void pass_chunk(struct body *body, const char *piece, size_t size, bool flush,
                       struct bytes *out)
{
    static struct bytes shown;
    char line[CHUNK_DIGITS + 8];

    shown.size = 0;
    pass(body, piece, size, flush, &shown);
    if (!shown.size)
        return;
    snprintf(line, sizeof(line), "%zx\r\n", shown.size);
    bytes_add_text(out, line);
    bytes_add(out, shown.data, shown.size);
    bytes_add_text(out, "\r\n");
}

static void move_on(struct body *body, enum body_place next)
{
    body->at = next;
    body->gathered.size = 0;
}

static int read_data(struct body *body, struct input *input, struct bytes *out)
{
    size_t size = MIN(input->size, body->left);
    const char *piece = input_take(input, size);

    body->left -= size;
    if (body->at == BODY_CHUNK_DATA)
        pass_chunk(body, piece, size, false, out);
    else
        pass(body, piece, size, !body->left, out);
    if (!body->left)
        move_on(body, body->at == BODY_CHUNK_DATA   ? BODY_CHUNK_END
                      : body->at == BODY_FRAME_DATA ? BODY_FRAME_HEAD
                                                    : BODY_DONE);
    return 0;
}

static int read_chunk_size(struct body *body, struct input *input)
{
    int whole = http_gather_line(&body->gathered, input);

    if (whole <= 0)
        return whole;

    const char *line = body->gathered.data;
    size_t digits = strspn(line, "0123456789abcdefABCDEF");
    char next = line[digits + strspn(line + digits, " \t")];

    if (!digits || digits - strspn(line, "0") > CHUNK_DIGITS || (next != ';' && next != '\r'))
        return error_new("a chunk's size is malformed");
    body->left = strtoull(line, NULL, 16);
    move_on(body, body->left ? BODY_CHUNK_DATA : BODY_TRAILERS);
    return 0;
}

static int read_chunk_end(struct body *body, struct input *input)
{
    char byte = *input_take(input, 1);

    if (byte != "\r\n"[body->gathered.size])
        return error_new("a chunk is longer than its size");
    bytes_add(&body->gathered, &byte, 1);
    if (byte == '\n')
        move_on(body, BODY_CHUNK_SIZE);
    return 0;
}

static int read_trailers(struct body *body, struct input *input, struct bytes *out)
{
    int whole = http_gather_block(&body->gathered, input);

    if (whole <= 0)
        return whole;
    if (http_parse_trailers(body->gathered.data) < 0)
        return -1;
    pass_chunk(body, "", 0, true, out);
    bytes_add_text(out, "0\r\n");
    if (body->mask)
        mask_whole(body->mask->spellings, body->gathered.data, body->gathered.size, out);
    else
        bytes_add(out, body->gathered.data, body->gathered.size);
    move_on(body, BODY_DONE);
    return 0;
}

static int read_frame_head(struct body *body, struct input *input, struct bytes *out)
{
    bytes_add(&body->gathered, input_take(input, 1), 1);

    const uint8_t *head = (const uint8_t *)body->gathered.data;
    size_t size = head[1] == FRAME_LENGTH_64 ? 10 : head[1] == FRAME_LENGTH_16 ? 4 : 2;

    if (body->gathered.size < size)
        return 0;
    /* No value could be found in a compressed or masked frame. */
    if (head[0] & FRAME_RESERVED || head[1] & FRAME_MASKED)
        return error_new("a WebSocket frame is compressed or masked");
    body->left = size == 2 ? head[1] : 0;
    for (size_t i = 2; i < size; i++)
        body->left = body->left << 8 | head[i];
    bytes_add(out, head, size);
    move_on(body, body->left ? BODY_FRAME_DATA : BODY_FRAME_HEAD);
    return 0;
}

static int step(struct body *body, struct input *input, struct bytes *out)
{
    size_t size = input->size;

    switch (body->at) {
    case BODY_ENDLESS:
        pass(body, input_take(input, size), size, false, out);
        return 0;
    case BODY_CHUNK_SIZE:
        return read_chunk_size(body, input);
    case BODY_CHUNK_END:
        return read_chunk_end(body, input);
    case BODY_TRAILERS:
        return read_trailers(body, input, out);
    case BODY_FRAME_HEAD:
        return read_frame_head(body, input, out);
    default:
        return read_data(body, input, out);
    }
}

int body_relay(struct body *body, struct input *input, struct bytes *out)
{
    while (input->size && body->at != BODY_DONE)
        if (step(body, input, out) < 0)
            return -1;
    return 0;
}

/* Of a body that was cut short, what is held may be the start of a value, and is dropped. */
void body_end(struct body *body, struct bytes *out)
{
    if (body->at == BODY_ENDLESS)
        pass(body, "", 0, true, out);
    move_on(body, BODY_DONE);
}
