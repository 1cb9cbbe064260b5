/* Messages on a byte stream, as the Connect protocol frames them: a byte that says the kind, four
 * bytes of length with the highest first, and the payload. */
#pragma once

#include <stdint.h>

#include "base/list.h"

enum { ENVELOPE_HEADER = 5 };

struct envelope {
    uint8_t kind;
    const char *bytes; /* with a NUL after them */
    size_t size;
};

/* The header and the payload together, in the arena. */
char *envelope_pack(uint8_t kind, const void *bytes, size_t size);
/* Exactly one envelope must fill the bytes, which have a NUL after them. */
int envelope_unpack(const char *bytes, size_t size, struct envelope *envelope);

int envelope_send(int fd, uint8_t kind, const void *bytes, size_t size);
/* In the arena. The stream's end is EPIPE, and a payload over `limit` is EPROTO. */
int envelope_receive(int fd, size_t limit, struct envelope *envelope);

/* A payload of strings, each with its NUL. */
int envelope_send_fields(int fd, uint8_t kind, string_list fields);
string_list envelope_fields(const struct envelope *envelope);
