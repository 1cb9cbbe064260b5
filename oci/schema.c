#include "oci/schema.h"

#include <string.h>

#include "base/arena.h"
#include "base/text.h"

const struct schema schema_bool = {SCHEMA_BOOL, .size = sizeof(bool)};
const struct schema schema_string = {SCHEMA_STRING, .size = sizeof(char *)};
const struct schema schema_raw = {SCHEMA_RAW, .size = sizeof(struct json *)};
const struct schema schema_strings = {SCHEMA_LIST, sizeof(string_list), .inner = &schema_string};
const struct schema schema_string_map = {SCHEMA_MAP, sizeof(string_map), .inner = &schema_string};
const struct schema schema_uint32 = {SCHEMA_INTEGER, 4, .max = UINT32_MAX};
const struct schema schema_int64 = {SCHEMA_INTEGER, 8, .min = INT64_MIN, .max = INT64_MAX};
const struct schema schema_uint64 = {SCHEMA_INTEGER, 8, .max = UINT64_MAX};
const struct schema schema_optional_int = {SCHEMA_OPTIONAL, .inner = &schema_int64};
const struct schema schema_optional_uint = {SCHEMA_OPTIONAL, .inner = &schema_uint64};
const struct schema schema_optional_bool = {SCHEMA_OPTIONAL, .inner = &schema_bool};

typedef LIST(char) any_list;

/* Where a value stands in the document; spelt out only for an error. */
struct writable_mount {
    const struct writable_mount *parent;
    const char *key; /* NULL in an array */
    size_t index;
};

const char *string_map_get(string_map map, const char *key)
{
    const char *value = NULL;

    FOR_EACH(pair, map)
        if (text_equal(pair->key, key))
            value = pair->value;
    return value;
}

const struct word *word_by_name(const struct word *words, const char *name)
{
    for (; words->name; words++)
        if (text_equal(words->name, name))
            return words;
    return NULL;
}

const char *word_name(const struct word *words, uint32_t value)
{
    while (words->name && words->value != value)
        words++;
    return words->name;
}

static const char *spell(const struct writable_mount *place)
{
    const char *above = place->parent ? spell(place->parent) : "";

    if (!place->key)
        return arena_printf("%s[%zu]", above, place->index);
    return arena_printf("%s%s%s", above, *above ? "." : "", place->key);
}

static int blame(const struct writable_mount *place)
{
    return place ? error_wrap("%s", spell(place)) : -1;
}

static int expect(const struct json *value, enum json_kind kind)
{
    if (value->kind == kind)
        return 0;
    return error_new("must be %s, not %s", json_kind_name(kind), json_kind_name(value->kind));
}

static int decode_integer(const struct schema *schema, const char *digits, void *out)
{
    uint64_t bits;
    int parsed = schema->min
                     ? text_to_int(digits, schema->min, (int64_t)schema->max, (int64_t *)&bits)
                     : text_to_uint(digits, schema->max, &bits);

    if (parsed < 0)
        return -1;
    if (schema->size == sizeof(uint32_t))
        *(uint32_t *)out = (uint32_t)bits;
    else
        *(uint64_t *)out = bits;
    return 0;
}

static int decode_word(const struct word *words, const struct json *value, uint32_t *out)
{
    string_list names = {0};

    if (expect(value, JSON_STRING) < 0)
        return -1;
    const struct word *word = word_by_name(words, value->text);
    if (word) {
        *out = word->value;
        return 0;
    }
    for (word = words; word->name; word++)
        LIST_APPEND(names, word->name);
    return error_new("\"%.64s\" is not one of %s", value->text, text_join(names, ", "));
}

static int decode_flags(const struct word *words, const struct json *value, uint32_t *out)
{
    FOR_EACH(item, value->children) {
        uint32_t flag;

        if (decode_word(words, *item, &flag) < 0)
            return -1;
        *out |= flag;
    }
    return 0;
}

static int decode_leaf(const struct schema *schema, const struct json *value, void *out)
{
    switch (schema->kind) {
    case SCHEMA_BOOL:
        *(bool *)out = value->boolean;
        return expect(value, JSON_BOOL);
    case SCHEMA_INTEGER:
        return expect(value, JSON_NUMBER) < 0 ? -1 : decode_integer(schema, value->text, out);
    case SCHEMA_STRING:
        *(const char **)out = value->text ? arena_strdup(value->text) : NULL;
        return expect(value, JSON_STRING);
    case SCHEMA_WORD:
        return decode_word(schema->words, value, out);
    case SCHEMA_FLAGS:
        return expect(value, JSON_ARRAY) < 0 ? -1 : decode_flags(schema->words, value, out);
    default:
        *(const struct json **)out = value;
        return 0;
    }
}

static int decode(const struct schema *schema, const struct json *value, void *out,
                  const struct writable_mount *place);

static int decode_struct(const struct schema *schema, const struct json *value, char *out,
                         const struct writable_mount *place)
{
    if (expect(value, JSON_OBJECT) < 0)
        return blame(place);
    for (const struct schema_field *field = schema->fields; field->name; field++) {
        const struct json *member = json_get(value, field->name);
        const struct writable_mount here = {place, field->name, 0};

        if (member && member->kind != JSON_NULL) {
            if (decode(field->schema, member, out + field->offset, &here) < 0)
                return -1;
        } else if (field->required) {
            return error_new("%s is missing: it is required", spell(&here));
        }
    }
    return 0;
}

static size_t key_size(const struct schema *list)
{
    return list->kind == SCHEMA_MAP ? sizeof(char *) : 0;
}

static int decode_list(const struct schema *schema, const struct json *value, void *out,
                       const struct writable_mount *place)
{
    size_t count = value->children.count, stride = key_size(schema) + schema->inner->size;

    if (expect(value, key_size(schema) ? JSON_OBJECT : JSON_ARRAY) < 0)
        return blame(place);
    if (count > SCHEMA_ITEM_LIMIT) {
        error_new("%zu entries are more than the limit of %d", count, SCHEMA_ITEM_LIMIT);
        return blame(place);
    }
    any_list list = {arena_array(count + 1, stride), count, count + 1};
    for (size_t i = 0; i < count; i++) {
        const struct json *child = value->children.items[i];
        const struct writable_mount here = {place, child->key, i};
        char *item = list.items + i * stride;

        if (key_size(schema))
            *(const char **)item = arena_strdup(child->key);
        if (decode(schema->inner, child, item + key_size(schema), &here) < 0)
            return -1;
    }
    memcpy(out, &list, sizeof(list));
    return 0;
}

static int decode(const struct schema *schema, const struct json *value, void *out,
                  const struct writable_mount *place)
{
    switch (schema->kind) {
    case SCHEMA_STRUCT:
        return decode_struct(schema, value, out, place);
    case SCHEMA_POINTER:
        *(void **)out = arena_alloc(schema->inner->size);
        return decode(schema->inner, value, *(void **)out, place);
    case SCHEMA_OPTIONAL:
        *((bool *)out + schema->inner->size) = true;
        return decode(schema->inner, value, out, place);
    case SCHEMA_LIST:
    case SCHEMA_MAP:
        return decode_list(schema, value, out, place);
    default:
        return decode_leaf(schema, value, out) < 0 ? blame(place) : 0;
    }
}

int schema_decode(const struct schema *schema, const struct json *value, void *out)
{
    return decode(schema, value, out, NULL);
}

static struct json *encode_integer(const struct schema *schema, const void *in)
{
    bool narrow = schema->size == sizeof(uint32_t);

    if (schema->min < 0)
        return json_int(narrow ? *(const int32_t *)in : *(const int64_t *)in);
    return json_uint(narrow ? *(const uint32_t *)in : *(const uint64_t *)in);
}

static struct json *encode_flags(const struct word *words, uint32_t flags)
{
    struct json *array = json_new(JSON_ARRAY);

    for (; words->name; words++)
        if (flags & words->value)
            json_append(array, json_string(words->name));
    return array;
}

static bool is_empty(const struct schema *schema, const struct json *value)
{
    if (value->kind == JSON_NULL)
        return true;
    if (schema->kind == SCHEMA_OPTIONAL || schema->kind == SCHEMA_POINTER)
        return false;
    if (value->kind == JSON_NUMBER)
        return text_equal(value->text, "0");
    return !value->boolean && !value->text && value->children.count == 0;
}

static struct json *encode_struct(const struct schema *schema, const char *in)
{
    struct json *object = json_new(JSON_OBJECT);

    for (const struct schema_field *field = schema->fields; field->name; field++) {
        struct json *member = schema_encode(field->schema, in + field->offset);

        if (field->required || !is_empty(field->schema, member))
            json_set(object, field->name, member);
    }
    return object;
}

static struct json *encode_list(const struct schema *schema, const void *in)
{
    struct json *container = json_new(key_size(schema) ? JSON_OBJECT : JSON_ARRAY);
    any_list list;

    memcpy(&list, in, sizeof(list));
    for (size_t i = 0; i < list.count; i++) {
        const char *item = list.items + i * (key_size(schema) + schema->inner->size);
        struct json *child = schema_encode(schema->inner, item + key_size(schema));

        memcpy(&json_append(container, child)->key, item, key_size(schema));
    }
    return container;
}

struct json *schema_encode(const struct schema *schema, const void *in)
{
    const void *const *pointer = in;

    switch (schema->kind) {
    case SCHEMA_BOOL:
        return json_bool(*(const bool *)in);
    case SCHEMA_INTEGER:
        return encode_integer(schema, in);
    case SCHEMA_STRING:
        return json_string(*pointer);
    case SCHEMA_WORD:
        return json_string(word_name(schema->words, *(const uint32_t *)in));
    case SCHEMA_FLAGS:
        return encode_flags(schema->words, *(const uint32_t *)in);
    case SCHEMA_RAW:
        return *pointer ? arena_copy(*pointer, sizeof(struct json)) : json_new(JSON_NULL);
    case SCHEMA_STRUCT:
        return encode_struct(schema, in);
    case SCHEMA_POINTER:
        return *pointer ? schema_encode(schema->inner, *pointer) : json_new(JSON_NULL);
    case SCHEMA_OPTIONAL:
        return *((const bool *)in + schema->inner->size) ? schema_encode(schema->inner, in)
                                                         : json_new(JSON_NULL);
    default:
        return encode_list(schema, in);
    }
}
