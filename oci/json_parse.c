/* Builds the tree from yajl's events, since its own tree has no limits and hides a NUL. */
#include <ctype.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "oci/json.h"

struct builder {
    struct json *open[JSON_DEPTH_LIMIT + 1]; /* open[0] holds the document */
    size_t depth, values;
    const char *key, *refusal;
};

static int refuse(struct builder *builder, const char *reason)
{
    builder->refusal = reason;
    return 0;
}

static int add(struct builder *builder, struct json *value)
{
    if (++builder->values > JSON_VALUE_LIMIT)
        return refuse(builder, arena_printf("more than the limit of %d values", JSON_VALUE_LIMIT));
    value->key = builder->key;
    builder->key = NULL;
    json_append(builder->open[builder->depth], value);
    return 1;
}

static int on_null(void *builder)
{
    return add(builder, json_new(JSON_NULL));
}

static int on_bool(void *builder, int value)
{
    return add(builder, json_bool(value));
}

static int on_number(void *builder, const char *digits, size_t length)
{
    struct json *number = json_new(JSON_NUMBER);

    number->text = arena_copy(digits, length);
    return add(builder, number);
}

static int on_string(void *context, const unsigned char *bytes, size_t length)
{
    struct builder *builder = context;

    if (memchr(bytes, '\0', length))
        return refuse(builder, arena_printf("%.64s holds \\u0000, which no string may",
                                            builder->key ?: "a list item"));
    return add(builder, json_string(arena_copy(bytes, length)));
}

static int on_key(void *context, const unsigned char *bytes, size_t length)
{
    struct builder *builder = context;

    if (memchr(bytes, '\0', length))
        return refuse(builder, "a name holds \\u0000, which no string may");
    builder->key = arena_copy(bytes, length);
    return 1;
}

static int descend(struct builder *builder, enum json_kind kind)
{
    struct json *container = json_new(kind);

    if (builder->depth == JSON_DEPTH_LIMIT)
        return refuse(builder,
                      arena_printf("nested deeper than the limit of %d", JSON_DEPTH_LIMIT));
    if (!add(builder, container))
        return 0;
    builder->open[++builder->depth] = container;
    return 1;
}

static int on_object(void *builder)
{
    return descend(builder, JSON_OBJECT);
}

static int on_array(void *builder)
{
    return descend(builder, JSON_ARRAY);
}

static int on_end(void *builder)
{
    ((struct builder *)builder)->depth--;
    return 1;
}

static const yajl_callbacks callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_bool,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_object,
    .yajl_map_key = on_key,
    .yajl_end_map = on_end,
    .yajl_start_array = on_array,
    .yajl_end_array = on_end,
};

/* The commonest slip in a file written by hand, for which yajl's own words are no help. */
static bool ends_in_stray_comma(const char *text, size_t consumed)
{
    if (consumed == 0 || (text[consumed - 1] != '}' && text[consumed - 1] != ']'))
        return false;
    while (--consumed && isspace((unsigned char)text[consumed - 1]))
        continue;
    return consumed && text[consumed - 1] == ',';
}

static void explain(yajl_handle parser, const struct builder *builder, const char *text,
                    size_t consumed)
{
    unsigned char *cause = yajl_get_error(parser, 0, NULL, 0);
    size_t line = 1;

    for (size_t i = 0; i + 1 < consumed; i++)
        line += text[i] == '\n';
    if (builder->refusal)
        error_new("line %zu: %s", line, builder->refusal);
    else if (ends_in_stray_comma(text, consumed))
        error_new("line %zu: not valid JSON: remove the comma before %c", line, text[consumed - 1]);
    else
        error_new("line %zu: not valid JSON: %s", line, text_trim((const char *)cause));
    yajl_free_error(parser, cause);
}

struct json *json_parse(const char *text, size_t size, bool allow_comments)
{
    struct builder builder = {.open = {json_new(JSON_ARRAY)}};

    if (size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0)) {
        error_new("the text is UTF-16: save it as UTF-8");
        return NULL;
    }
    if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
        text += 3;
        size -= 3;
    }
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &builder);
    yajl_config(parser, yajl_allow_comments, allow_comments);
    bool parsed = yajl_parse(parser, (const unsigned char *)text, size) == yajl_status_ok;
    size_t consumed = parsed ? size : yajl_get_bytes_consumed(parser);
    parsed = parsed && yajl_complete_parse(parser) == yajl_status_ok;
    if (!parsed)
        explain(parser, &builder, text, consumed);
    yajl_free(parser);
    return parsed ? builder.open[0]->children.items[0] : NULL;
}

struct json *json_read(int dir, const char *path, bool allow_comments)
{
    size_t size;
    const char *text = file_read(dir, path, JSON_SIZE_LIMIT, &size);

    if (!text)
        return NULL;
    struct json *document = json_parse(text, size, allow_comments);
    if (!document)
        error_wrap("%s", path);
    return document;
}
