#include "base/base64.h"

#include <stdint.h>
#include <string.h>

#include "base/arena.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char *base64_encode(const void *bytes, size_t size)
{
    char *text = arena_array(size / 3 + 2, 4), *end = text;

    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;

        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? ((const unsigned char *)bytes)[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            *end++ = (char)(at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
    return text;
}

char *base64_decode(const char *text, size_t *size)
{
    size_t length = strcspn(text, "="), count = 0;
    char *bytes = arena_alloc(length + 1);
    uint32_t group = 0;
    int valid = length % 4 != 1 && !text[length + strspn(text + length, "=")];

    for (size_t at = 0; valid && at < length; at++) {
        const char *digit = strchr(digits, text[at] == '-'   ? '+'
                                           : text[at] == '_' ? '/'
                                                             : text[at]);

        valid = digit != NULL;
        group = group << 6 | (digit ? (uint32_t)(digit - digits) : 0);
        if (at % 4)
            bytes[count++] = (char)(group >> (6 - at % 4 * 2));
    }
    if (!valid) {
        error_new("it is not base 64");
        return NULL;
    }
    *size = count;
    return bytes;
}
