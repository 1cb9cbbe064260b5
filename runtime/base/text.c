#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

bool text_equal(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

bool text_empty(const char *text)
{
    return !text || !*text;
}

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);

    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_listed(string_list list, const char *text)
{
    FOR_EACH(item, list)
        if (text_equal(*item, text))
            return true;
    return false;
}

uint64_t text_hash(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}

char *text_trim(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return arena_copy(text, length);
}

string_list text_split(const char *text, const char *separators)
{
    string_list pieces = {0};
    char *rest = arena_strdup(text);

    for (const char *piece; (piece = strsep(&rest, separators));)
        if (*piece)
            LIST_APPEND(pieces, piece);
    return pieces;
}

char *text_join(string_list list, const char *separator)
{
    size_t size = 1;

    FOR_EACH(item, list)
        size += strlen(*item) + strlen(separator);
    char *joined = arena_alloc(size), *end = joined;
    FOR_EACH(item, list)
        end = stpcpy(item == list.items ? end : stpcpy(end, separator), *item);
    return joined;
}

int text_to_int(const char *text, int64_t min, int64_t max, int64_t *number)
{
    char *end;

    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (!isdigit((unsigned char)text[*text == '-']) || *end || errno || value < min || value > max)
        return error_new("\"%.64s\" is not a whole number from %" PRId64 " to %" PRId64, text, min,
                         max);
    *number = value;
    return 0;
}

int text_to_uint(const char *text, uint64_t max, uint64_t *number)
{
    char *end;

    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || value > max)
        return error_new("\"%.64s\" is not a whole number from 0 to %" PRIu64, text, max);
    *number = value;
    return 0;
}

size_t text_utf8_length(const char *bytes, size_t size)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)bytes;

    if (size == 0)
        return 0;
    if (*at < 0x80)
        return 1;
    size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    if (length == 0 || length > size)
        return 0;
    uint32_t code = *at & (0xffU >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

/* C0, DEL and C1: terminals act on all three. */
static bool is_control(const char *character)
{
    const unsigned char *at = (const unsigned char *)character;

    return *at < 0x20 || *at == 0x7f || (*at == 0xc2 && at[1] < 0xa0);
}

char *text_printable(const char *text)
{
    size_t left = strlen(text);
    char *printable = arena_array(left + 1, 4), *end = printable;

    while (left) {
        size_t length = text_utf8_length(text, left);

        if (length && !is_control(text)) {
            end = mempcpy(end, text, length);
        } else {
            end += snprintf(end, sizeof("\\xNN"), "\\x%02x", (unsigned char)*text);
            length = 1;
        }
        text += length;
        left -= length;
    }
    return printable;
}

static const char *value_if_named(const char *variable, const char *name)
{
    const char *rest = text_after(variable, name);

    return rest && *rest == '=' ? rest + 1 : NULL;
}

const char *env_get(string_list env, const char *name)
{
    const char *value = NULL;

    FOR_EACH(variable, env)
        value = value_if_named(*variable, name) ?: value;
    return value;
}

static string_list env_without(string_list env, const char *name)
{
    string_list kept = {0};

    FOR_EACH(variable, env)
        if (!value_if_named(*variable, name))
            LIST_APPEND(kept, *variable);
    return kept;
}

string_list env_with(string_list env, const char *name, const char *value)
{
    string_list changed = env_without(env, name);

    LIST_APPEND(changed, arena_printf("%s=%s", name, value));
    return changed;
}
