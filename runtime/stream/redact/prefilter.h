/* Skips, at memory speed, the text where none of a set of prefixes can start. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { PREFILTER_DEPTH = 3, PREFILTER_HASH_BITS = 13 };

/* Each prefix falls in one of eight buckets. For each of its first bytes, two tables give the
 * buckets that have that low and that high nibble. Ordinary text passes that test about once a
 * line, so a set of hashes of the first three or four bytes follows it. A zeroed one is empty. */
struct prefilter {
    uint8_t low[PREFILTER_DEPTH][16], high[PREFILTER_DEPTH][16];
    uint8_t hashes[(1 << PREFILTER_HASH_BITS) / 8];
};

/* The prefix has at least PREFILTER_DEPTH bytes. */
void prefilter_add(struct prefilter *prefilter, const char *prefix);

/* The first offset from `from` where a prefix may start, even one that the end cuts short, or
 * `size`. It may give false alarms. */
size_t prefilter_find(const struct prefilter *prefilter, const char *text, size_t from,
                      size_t size);
