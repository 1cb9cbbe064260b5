#include "oci/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <yajl/yajl_gen.h>

#include "base/arena.h"
#include "base/text.h"

static struct json **find_member(const struct json *object, const char *key)
{
    if (!object || object->kind != JSON_OBJECT)
        return NULL;
    for (size_t i = object->children.count; i-- > 0;)
        if (strcmp(object->children.items[i]->key, key) == 0)
            return &object->children.items[i];
    return NULL;
}

struct json *json_get(const struct json *object, const char *key)
{
    struct json **member = find_member(object, key);

    return member ? *member : NULL;
}

const char *json_kind_name(enum json_kind kind)
{
    static const char *const names[] = {
        [JSON_NULL] = "null",       [JSON_BOOL] = "true or false", [JSON_NUMBER] = "a number",
        [JSON_STRING] = "a string", [JSON_ARRAY] = "an array",     [JSON_OBJECT] = "an object",
    };

    return names[kind];
}

struct json *json_new(enum json_kind kind)
{
    struct json *value = arena_alloc(sizeof(*value));

    value->kind = kind;
    return value;
}

static struct json *with_text(enum json_kind kind, const char *text)
{
    struct json *value = json_new(kind);

    value->text = text;
    return value;
}

struct json *json_bool(bool value)
{
    struct json *boolean = json_new(JSON_BOOL);

    boolean->boolean = value;
    return boolean;
}

struct json *json_int(int64_t value)
{
    return with_text(JSON_NUMBER, arena_printf("%" PRId64, value));
}

struct json *json_uint(uint64_t value)
{
    return with_text(JSON_NUMBER, arena_printf("%" PRIu64, value));
}

struct json *json_real(double value, int decimals)
{
    return with_text(JSON_NUMBER, arena_printf("%.*f", decimals, value));
}

struct json *json_string(const char *text)
{
    return with_text(text ? JSON_STRING : JSON_NULL, text);
}

struct json *json_strings(string_list list)
{
    struct json *array = json_new(JSON_ARRAY);

    FOR_EACH(item, list)
        json_append(array, json_string(*item));
    return array;
}

struct json *json_append(struct json *array, struct json *value)
{
    LIST_APPEND(array->children, value);
    return value;
}

struct json *json_set(struct json *object, const char *key, struct json *value)
{
    struct json **member = find_member(object, key);

    value->key = key;
    return member ? (*member = value) : json_append(object, value);
}

static void write_string(yajl_gen writer, const char *text)
{
    struct arena_block *mark = arena_mark();
    size_t left = strlen(text);
    char *valid = arena_array(left + 1, 3), *end = valid;

    while (left) {
        size_t length = text_utf8_length(text, left);

        end = length ? mempcpy(end, text, length) : stpcpy(end, "\xef\xbf\xbd");
        text += length ?: 1;
        left -= length ?: 1;
    }
    yajl_gen_string(writer, (const unsigned char *)valid, (size_t)(end - valid));
    arena_release(mark);
}

static void write_value(yajl_gen writer, const struct json *value)
{
    bool object = value->kind == JSON_OBJECT;

    switch (value->kind) {
    case JSON_NULL:
        yajl_gen_null(writer);
        break;
    case JSON_BOOL:
        yajl_gen_bool(writer, value->boolean);
        break;
    case JSON_NUMBER:
        yajl_gen_number(writer, value->text, strlen(value->text));
        break;
    case JSON_STRING:
        write_string(writer, value->text);
        break;
    case JSON_ARRAY:
    case JSON_OBJECT:
        /* yajl would spread an empty one over three lines. */
        if (value->children.count == 0) {
            yajl_gen_number(writer, object ? "{}" : "[]", 2);
            break;
        }
        (object ? yajl_gen_map_open : yajl_gen_array_open)(writer);
        FOR_EACH(child, value->children) {
            if (object)
                write_string(writer, (*child)->key);
            write_value(writer, *child);
        }
        (object ? yajl_gen_map_close : yajl_gen_array_close)(writer);
        break;
    }
}

/* yajl leaves DEL and the C1 controls as they are, and a terminal would act on those. */
static size_t control_length(const unsigned char *at)
{
    return *at == 0x7f ? 1 : *at == 0xc2 && at[1] < 0xa0 ? 2 : 0;
}

static char *escape_controls(const unsigned char *bytes, size_t size, const char *ending)
{
    enum { ESCAPE_SIZE = sizeof("\\u007f") };
    size_t controls = 0;

    for (size_t i = 0; i < size; i++)
        controls += control_length(bytes + i) > 0;
    char *text = arena_alloc(size + controls * ESCAPE_SIZE + strlen(ending) + 1), *end = text;

    for (size_t i = 0, length; i < size; i += length ?: 1) {
        length = control_length(bytes + i);
        if (length)
            end += snprintf(end, ESCAPE_SIZE, "\\u%04x", bytes[i + length - 1]);
        else
            *end++ = (char)bytes[i];
    }
    memcpy(end, ending, strlen(ending) + 1);
    return text;
}

char *json_format(const struct json *value, bool pretty)
{
    yajl_gen writer = yajl_gen_alloc(NULL);
    const unsigned char *bytes;
    size_t size;

    yajl_gen_config(writer, yajl_gen_beautify, pretty);
    yajl_gen_config(writer, yajl_gen_indent_string, "  ");
    write_value(writer, value);
    yajl_gen_get_buf(writer, &bytes, &size);
    char *text = escape_controls(bytes, size, pretty ? "" : "\n");
    yajl_gen_free(writer);
    return text;
}
