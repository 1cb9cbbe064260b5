/* Overwrites values with * in a stream that comes in pieces. No length changes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proxy/bytes.h"

/* The spellings of one host's values. */
struct spellings {
    struct bytes *items;
    size_t count, longest, shortest;
    uint8_t grams[8192]; /* a bit for the hash of every four bytes in a row that any of them has */
    bool have_space;
    unsigned waits; /* how often a piece has ended in the start of one */
};

struct mask {
    struct spellings *spellings;
    struct bytes tail; /* the stream's last bytes, as they came */
    struct bytes held; /* the last of those, not yet passed on, as they will be shown */
};

/* As it is, in a URL, in JSON, and at any place within base 64. */
void spellings_add(struct spellings *spellings, const char *value);
void spellings_clear(struct spellings *spellings);

/* Adds the piece to `out`, less an end that may be the start of a value, unless `flush` is set.
 * Whatever was passed on, the rest of a value is still overwritten. */
void mask_feed(struct mask *mask, const char *piece, size_t size, bool flush, struct bytes *out);
/* For a text that is whole. */
void mask_whole(struct spellings *spellings, const char *text, size_t size, struct bytes *out);
/* Forgets the stream. */
void mask_reset(struct mask *mask);
