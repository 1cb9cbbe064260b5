#include "proxy/mask.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/base64.h"

enum {
    /* A piece that ends in fewer bytes of a value is not held up: one in 64 would end in the first.
     */
    SHORTEST_WAIT = 4,
    WAIT_LIMIT = 4,
    SHORTEST_ENCODED = 6,
    GRAM = sizeof(uint32_t),
};

static uint16_t gram_at(const char *text)
{
    uint32_t bytes;

    memcpy(&bytes, text, GRAM);
    return (uint16_t)((uint64_t)bytes * UINT64_C(0x9E3779B97F4A7C15) >> 48);
}

static void add(struct spellings *spellings, const char *text, size_t size)
{
    for (size_t i = 0; i < spellings->count; i++)
        if (spellings->items[i].size == size && memcmp(spellings->items[i].data, text, size) == 0)
            return;
    spellings->items = reallocarray(spellings->items, spellings->count + 1, sizeof(struct bytes));
    if (!spellings->items)
        abort();
    spellings->items[spellings->count] = (struct bytes){0};
    bytes_add(&spellings->items[spellings->count++], text, size);
    spellings->longest = MAX(spellings->longest, size);
    spellings->shortest = MIN(spellings->shortest ?: size, size);
    for (size_t at = 0; at + GRAM <= size; at++)
        spellings->grams[gram_at(text + at) / 8] |= (uint8_t)(1 << gram_at(text + at) % 8);
    spellings->have_space |= memchr(text, ' ', size) != NULL;
}

/* `escaped` lists the characters to spell with `format`. NULL is those that a URL escapes. */
static void add_escaped(struct spellings *spellings, const char *value, const char *escaped,
                        const char *format)
{
    struct bytes spelled = {0};

    bytes_add_text(&spelled, "");
    for (const unsigned char *at = (const unsigned char *)value; *at; at++) {
        if (escaped ? strchr(escaped, *at) != NULL : !isalnum(*at) && !strchr("-._~", *at))
            bytes_add_text(&spelled, arena_printf(format, *at));
        else
            bytes_add(&spelled, at, 1);
    }
    add(spellings, spelled.data, spelled.size);
    bytes_free(&spelled);
}

void spellings_add(struct spellings *spellings, const char *value)
{
    size_t size = strlen(value);

    add(spellings, value, size);
    add_escaped(spellings, value, NULL, "%%%02X");
    add_escaped(spellings, value, "\"\\", "\\%c");
    add_escaped(spellings, value, "\"\\/", "\\%c");
    /* After 0, 1 or 2 other bytes of a group: the digits that depend on the value alone. */
    for (size_t before = 0; before < 3 && size >= SHORTEST_ENCODED; before++) {
        const char *digits =
            base64_encode(arena_printf("%*s%s", (int)before, "", value), before + size);
        size_t first = (before * 8 + 5) / 6;

        add(spellings, digits + first, (before + size) * 8 / 6 - first);
    }
}

void spellings_clear(struct spellings *spellings)
{
    for (size_t i = 0; i < spellings->count; i++)
        bytes_free(&spellings->items[i]);
    free(spellings->items);
    *spellings = (struct spellings){.waits = spellings->waits};
}

/* `shown` stands for the bytes of `text` from position `first` on. */
static void overwrite(const struct spellings *spellings, const char *text, size_t size,
                      size_t first, char *shown)
{
    for (size_t i = 0; i < spellings->count; i++) {
        const struct bytes *spelling = &spellings->items[i];

        for (const char *at = text;
             (at = memmem(at, size - (size_t)(at - text), spelling->data, spelling->size)); at++) {
            size_t from = MAX((size_t)(at - text), first),
                   to = (size_t)(at - text) + spelling->size;

            if (to > from)
                memset(shown + (from - first), '*', to - from);
        }
    }
}

/* Every occurrence covers one of the places that this samples, so it searches only around those
 * whose bytes a spelling has too. */
static void overwrite_sampled(const struct spellings *spellings, const char *text, size_t size,
                              char *shown)
{
    size_t reach = spellings->longest, stride = spellings->shortest - GRAM + 1;

    if (spellings->shortest < 2 * (size_t)GRAM) {
        overwrite(spellings, text, size, 0, shown);
        return;
    }
    for (size_t at = 0; at + GRAM <= size; at += stride) {
        uint16_t gram = gram_at(text + at);

        if (!(spellings->grams[gram / 8] & 1 << gram % 8))
            continue;

        size_t from = at - MIN(at, reach), to = MIN(at + 2 * reach, size);
        overwrite(spellings, text + from, to - from, 0, shown + from);
        /* What starts up to `reach` further on has been found as well. */
        at += reach / stride * stride;
    }
}

static size_t longest_start(const struct spellings *spellings, const struct bytes *tail)
{
    size_t longest = 0;

    for (size_t i = 0; i < spellings->count; i++) {
        const struct bytes *spelling = &spellings->items[i];

        for (size_t size = MIN(spelling->size - 1, tail->size);
             size >= SHORTEST_WAIT && size > longest; size--) {
            const char *end = tail->data + tail->size - size;

            if (*end == *spelling->data && memcmp(end, spelling->data, size) == 0)
                longest = size;
        }
    }
    return longest;
}

/* A workload that has the host repeat a guess could tell from a wait that the guess is the start of
 * a value, and so spell it out. After a few waits, the last word always waits, whatever it is. */
static size_t size_to_hold(struct spellings *spellings, const struct bytes *tail)
{
    unsigned char lowest = spellings->have_space ? ' ' : '!';
    size_t size = 0;

    if (spellings->waits < WAIT_LIMIT) {
        size = longest_start(spellings, tail);
        spellings->waits += size > 0;
        return size;
    }
    while (size < tail->size && (unsigned char)tail->data[tail->size - size - 1] >= lowest)
        size++;
    return size;
}

void mask_feed(struct mask *mask, const char *piece, size_t size, bool flush, struct bytes *out)
{
    size_t reach = MAX(mask->spellings->longest, 1) - 1, edge = MIN(size, reach);
    size_t start = out->size, held = mask->held.size, passed = mask->tail.size - held;

    bytes_add(out, mask->held.data, held);
    bytes_add(out, piece, size);
    bytes_add(&mask->tail, piece, edge);
    overwrite(mask->spellings, mask->tail.data, mask->tail.size, passed, out->data + start);
    overwrite_sampled(mask->spellings, piece, size, out->data + start + held);
    if (size > edge) {
        mask->tail.size = 0;
        bytes_add(&mask->tail, piece + size - edge, edge);
    }
    bytes_keep_last(&mask->tail, reach);

    size_t hold = flush ? 0 : size_to_hold(mask->spellings, &mask->tail);
    hold = MIN(hold, held + size);
    out->size -= hold;
    mask->held.size = 0;
    bytes_add(&mask->held, out->data + out->size, hold);
    out->data[out->size] = '\0';
}

void mask_whole(struct spellings *spellings, const char *text, size_t size, struct bytes *out)
{
    bytes_add(out, text, size);
    overwrite(spellings, text, size, 0, out->data + out->size - size);
}

void mask_reset(struct mask *mask)
{
    bytes_free(&mask->tail);
    bytes_free(&mask->held);
}
