#include "oci/yaml.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/text.h"
#include "oci/yaml_reader.h"

static int read_node(struct yaml_reader *reader, int parent, bool after_key, int depth,
                     struct json *node);

static void skip_spaces(struct yaml_reader *reader)
{
    reader->at += strspn(reader->at, " \t");
}

/* Spaces, line breaks and comments. */
static void skip_filler(struct yaml_reader *reader)
{
    for (;; yaml_advance(reader)) {
        skip_spaces(reader);
        if (*reader->at == '#')
            reader->at = strchrnul(reader->at, '\n');
        if (*reader->at != '\n')
            return;
    }
}

static int skip_to_content(struct yaml_reader *reader)
{
    skip_filler(reader);
    if (*reader->at && reader->line_start[strspn(reader->line_start, " ")] == '\t')
        return error_new("a tab cannot indent: use spaces");
    return 0;
}

static bool at_dash(const struct yaml_reader *reader)
{
    return *reader->at == '-' && yaml_is_blank(reader->at[1]);
}

/* Reads "KEY:". NULL if there is none. */
static const char *read_key(struct yaml_reader *reader)
{
    struct yaml_reader ahead = *reader;
    const char *key = yaml_scalar(&ahead, -1, YAML_KEY);

    skip_spaces(&ahead);
    if (!key || *ahead.at != ':' || !yaml_is_blank(ahead.at[1]))
        return NULL;
    *reader = ahead;
    reader->at++;
    return key;
}

/* NULL at the limit. */
static struct json *add_child(struct yaml_reader *reader, struct json *parent, const char *key,
                              int depth)
{
    if (depth >= JSON_DEPTH_LIMIT || ++reader->values > JSON_VALUE_LIMIT) {
        error_new("over the limit of %d levels or %d values", JSON_DEPTH_LIMIT, JSON_VALUE_LIMIT);
        return NULL;
    }
    struct json *child = json_append(parent, json_new(JSON_NULL));
    child->key = key;
    return child;
}

static int read_scalar(struct yaml_reader *reader, int parent, enum yaml_context context,
                       struct json *node)
{
    bool plain = !strchr("\"'|>", *reader->at);
    const char *text = yaml_scalar(reader, parent, context);

    if (!text)
        return -1;
    if (!plain || !(text_equal(text, "~") || strcasecmp(text, "null") == 0)) {
        node->kind = JSON_STRING;
        node->text = text;
    }
    return 0;
}

static const char *read_flow_key(struct yaml_reader *reader)
{
    const char *key = yaml_scalar(reader, -1, YAML_FLOW);

    skip_filler(reader);
    if (key && *reader->at != ':') {
        error_new("a colon is missing after \"%.64s\"", key);
        return NULL;
    }
    reader->at += key != NULL;
    skip_filler(reader);
    return key;
}

static int read_flow(struct yaml_reader *reader, int depth, struct json *node)
{
    if (*reader->at != '[' && *reader->at != '{')
        return read_scalar(reader, -1, YAML_FLOW, node);

    char closer = *reader->at++ == '[' ? ']' : '}';
    node->kind = closer == ']' ? JSON_ARRAY : JSON_OBJECT;
    for (skip_filler(reader); *reader->at != closer; skip_filler(reader)) {
        const char *key = closer == '}' ? read_flow_key(reader) : NULL;
        struct json *child = closer == '}' && !key ? NULL : add_child(reader, node, key, depth);

        if (!child || read_flow(reader, depth + 1, child) < 0)
            return -1;
        skip_filler(reader);
        if (*reader->at != ',' && *reader->at != closer)
            return error_new("a comma or %c is missing", closer);
        reader->at += *reader->at == ',';
    }
    reader->at++;
    return 0;
}

/* A sequence or a mapping whose entries all start in the reader's column. */
static int read_block(struct yaml_reader *reader, int depth, struct json *node)
{
    int column = yaml_column(reader);
    bool is_list = at_dash(reader);

    node->kind = is_list ? JSON_ARRAY : JSON_OBJECT;
    do {
        const char *key = is_list ? NULL : read_key(reader);

        if (!is_list && !key)
            return error_new("expected NAME: VALUE, with a space after the colon");
        reader->at += is_list;

        struct json *child = add_child(reader, node, key, depth);
        if (!child || read_node(reader, column, !is_list, depth + 1, child) < 0 ||
            skip_to_content(reader) < 0)
            return -1;
        if (!yaml_at_end(reader) && yaml_column(reader) > column)
            return error_new("unexpected text: check the indentation, and quote a value that "
                             "holds \": \"");
    } while (!yaml_at_end(reader) && yaml_column(reader) == column &&
             (!is_list || at_dash(reader)));
    return 0;
}

static int read_node(struct yaml_reader *reader, int parent, bool after_key, int depth,
                     struct json *node)
{
    size_t line = reader->line;

    if (skip_to_content(reader) < 0)
        return -1;
    /* A key's list may stand in the key's own column. */
    if (yaml_at_end(reader) || yaml_column(reader) + (after_key && at_dash(reader)) <= parent)
        return 0;
    if (*reader->at == '[' || *reader->at == '{')
        return read_flow(reader, depth, node);

    struct yaml_reader ahead = *reader;
    if (!at_dash(reader) && !read_key(&ahead))
        return read_scalar(reader, parent, YAML_BLOCK, node);
    if (after_key && reader->line == line)
        return error_new("a list or mapping cannot start on its key's line: quote the value");
    return read_block(reader, depth, node);
}

static int skip_marker(struct yaml_reader *reader, const char *marker)
{
    skip_filler(reader);
    if (yaml_at_end(reader) && text_after(reader->at, marker))
        reader->at += strlen(marker);
    return skip_to_content(reader);
}

static int read_document(struct yaml_reader *reader, struct json *document)
{
    for (skip_filler(reader); *reader->at == '%'; skip_filler(reader))
        reader->at = strchrnul(reader->at, '\n');
    if (skip_marker(reader, "---") < 0 || read_node(reader, -1, false, 0, document) < 0 ||
        skip_marker(reader, "...") < 0 || skip_marker(reader, "---") < 0)
        return -1;
    return *reader->at ? error_new("text follows the first document: check the indentation, or "
                                   "move it to a file of its own")
                       : 0;
}

static char *with_plain_line_ends(const char *text, size_t size)
{
    char *copy = arena_alloc(size + 1), *end = copy;

    for (size_t i = 0; i < size; i++)
        if (text[i] != '\r')
            *end++ = text[i];
        else if (i + 1 == size || text[i + 1] != '\n')
            *end++ = '\n';
    return copy;
}

struct json *yaml_parse(const char *text, size_t size)
{
    struct json *document = json_new(JSON_NULL);

    if (memchr(text, '\0', size)) {
        error_new("the text is UTF-16, or holds NUL bytes: save it as UTF-8");
        return NULL;
    }
    text = with_plain_line_ends(text, size);
    text = text_after(text, "\xef\xbb\xbf") ?: text;

    struct yaml_reader reader = {text, text, .line = 1};
    if (read_document(&reader, document) == 0)
        return document;
    error_wrap("line %zu: not valid YAML", reader.line);
    return NULL;
}
