#include <stdlib.h>

#include "base/arena.h"
#include "oci/yaml_reader.h"

typedef LIST(char) characters;

static void put(characters *text, char character, size_t count)
{
    while (count--)
        LIST_APPEND(*text, character);
}

/* Skips spaces and line breaks, and counts the breaks. */
static size_t skip_white(struct yaml_reader *reader)
{
    size_t first = reader->line;

    while (*reader->at && yaml_is_blank(*reader->at))
        yaml_advance(reader);
    return reader->line - first;
}

/* Space within a line is kept. One line break becomes a space, and further ones stay. */
static void put_white(characters *text, const char *from, const char *to, size_t breaks)
{
    if (breaks)
        put(text, breaks == 1 ? ' ' : '\n', breaks - 1 ?: 1);
    for (; !breaks && from < to; from++)
        put(text, *from, 1);
}

static bool ends_plain(const char *at, enum yaml_context context)
{
    const char *stops = context == YAML_FLOW ? ",[]{}" : "";

    return strchr(stops, *at) || (*at == ':' && (yaml_is_blank(at[1]) || strchr(stops, at[1])));
}

static void read_plain(struct yaml_reader *reader, int parent, enum yaml_context context,
                       characters *text)
{
    while (!ends_plain(reader->at, context)) {
        if (!yaml_is_blank(*reader->at)) {
            put(text, *reader->at++, 1);
            continue;
        }
        struct yaml_reader ahead = *reader;
        size_t breaks = skip_white(&ahead);

        if (*ahead.at == '#' || yaml_at_end(&ahead) || ends_plain(ahead.at, context) ||
            (breaks && (context == YAML_KEY || yaml_column(&ahead) <= parent)))
            return;
        put_white(text, reader->at, ahead.at, breaks);
        *reader = ahead;
    }
}

static int put_code_point(characters *text, unsigned long code)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int tail = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);

    if (!code || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return error_new("an escape names no character that a string may hold");
    put(text, (char)(leads[tail] | code >> 6 * tail), 1);
    while (tail--)
        put(text, (char)(0x80 | (code >> 6 * tail & 0x3f)), 1);
    return 0;
}

static int read_escape(struct yaml_reader *reader, characters *text)
{
    static const char letters[] = "abtnvfre \t\"/\\N_LP";
    static const unsigned meanings[] = {'\a', '\b', '\t', '\n', '\v', '\f', '\r',   0x1b,  ' ',
                                        '\t', '"',  '/',  '\\', 0x85, 0xa0, 0x2028, 0x2029};
    char letter = *++reader->at;
    const char *known = letter ? strchr(letters, letter) : NULL;
    size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;

    if (letter == '\n') {
        put(text, '\n', skip_white(reader) - 1);
        return 0;
    }
    if (known) {
        reader->at++;
        return put_code_point(text, meanings[known - letters]);
    }
    const char *number = digits ? arena_printf("%.*s", (int)digits, reader->at + 1) : "";
    if (!digits || strspn(number, "0123456789abcdefABCDEF") != digits)
        return error_new("a backslash starts no known escape: double it");
    reader->at += 1 + digits;
    return put_code_point(text, strtoul(number, NULL, 16));
}

static int read_quoted(struct yaml_reader *reader, characters *text)
{
    const struct yaml_reader start = *reader;
    char quote = *reader->at++;

    while (*reader->at != quote || (quote == '\'' && reader->at[1] == quote)) {
        const char *from = reader->at;

        if (yaml_at_end(reader)) {
            *reader = start;
            return error_new("a %c is never closed", quote);
        }
        if (yaml_is_blank(*from)) {
            size_t breaks = skip_white(reader);

            put_white(text, from, reader->at, breaks);
        } else if (*from == '\\' && quote == '"') {
            if (read_escape(reader, text) < 0)
                return -1;
        } else {
            put(text, *from, 1);
            reader->at += *from == quote ? 2 : 1;
        }
    }
    reader->at++;
    return 0;
}

/* A scalar that starts with | or >. The reader is left at the end of its last line. */
static void read_lines(struct yaml_reader *reader, int parent, characters *text)
{
    const char *header = arena_copy(reader->at, 1 + strspn(reader->at + 1, "+-123456789"));
    const char *digit = strpbrk(header, "123456789");
    int indent = digit ? (parent < 0 ? 0 : parent) + *digit - '0' : -1;
    size_t breaks = 0;
    bool joins = false;

    for (reader->at = strchrnul(reader->at, '\n'); *reader->at && reader->at[1];) {
        const char *line = reader->at + 1, *end = strchrnul(line, '\n');
        int spaces = (int)strspn(line, " ");
        bool empty = line + spaces == end;

        if (!empty && (spaces <= parent || spaces < indent))
            break;
        yaml_advance(reader);
        reader->at = end;
        if (empty) {
            breaks++;
            continue;
        }
        indent = indent < 0 ? spaces : indent;
        bool folds = *header == '>' && !yaml_is_blank(line[indent]);
        if (text->count && !(folds && joins && breaks))
            put(text, folds && joins ? ' ' : '\n', 1);
        put(text, '\n', breaks);
        for (line += indent; line < end; line++)
            put(text, *line, 1);
        breaks = 0;
        joins = folds;
    }
    put(text, '\n', text->count && !strchr(header, '-'));
    put(text, '\n', strchr(header, '+') ? breaks : 0);
}

const char *yaml_scalar(struct yaml_reader *reader, int parent, enum yaml_context context)
{
    char first = *reader->at;
    characters text = {0};
    int result = 0;

    if (first == '"' || first == '\'')
        result = read_quoted(reader, &text);
    else if ((first == '|' || first == '>') && context == YAML_BLOCK)
        read_lines(reader, parent, &text);
    else if (first && (strchr("&*!", first) || (first == '?' && yaml_is_blank(reader->at[1]))))
        result = error_new("anchors, aliases, tags and complex keys are not supported: write the "
                           "value out, or quote it");
    else if (strchr("|>[]{},%@`", first) || ends_plain(reader->at, context))
        result = error_new("a value is missing, or needs quotes");
    else
        read_plain(reader, parent, context, &text);
    return result < 0 ? NULL : text.items ?: "";
}
