/* multipart/form-data (RFC 7578). libmicrohttpd's own parser is not used: it stays with the
 * connection's process, and leaves the escapes in a file's name. */
#include <string.h>
#include <strings.h>

#include "agent/serve/envd/message.h"
#include "agent/serve/envd/upload.h"
#include "base/arena.h"
#include "base/text.h"

enum { BOUNDARY_LIMIT = 70, LINE_LIMIT = 16 << 10, HEADER_LIMIT = 32, PART_LIMIT = 10000 };

struct parser {
    struct byte_source *source;
    const char *delimiter; /* CR LF, two dashes and the boundary */
    size_t start, end;     /* of what is unread */
    char bytes[64 << 10];
};

/* In quotes, browsers and Node write these three as percent escapes, and others use a backslash. */
static const char *unquote(const char *text, char *value)
{
    static const char *const escapes[] = {"\"%22", "\r%0D", "\n%0A", "\"\\\"", "\\\\\\"};

    for (; *text && *text != '"'; value++) {
        const char *next = text + 1;

        *value = *text;
        FOR_EACH_IN_ARRAY(escape, escapes)
            if (text_after(text, *escape + 1)) {
                *value = **escape;
                next = text_after(text, *escape + 1);
            }
        text = next;
    }
    *value = '\0';
    return *text ? text + 1 : NULL;
}

/* The value of `; name=value` in a header, or NULL. */
static const char *parameter(const char *header, const char *name)
{
    char *value = arena_strdup(header);

    for (const char *at = strchr(header, ';'); at; at = strchr(at, ';')) {
        const char *key = at + 1 + strspn(at + 1, " \t");
        size_t length = strcspn(key, "=;");

        at = key + length;
        if (*at != '=')
            continue;
        if (*++at != '"')
            *(char *)mempcpy(value, at, strcspn(at, "; \t")) = '\0';
        else if (!(at = unquote(at + 1, value)))
            return NULL;
        if (length == strlen(name) && strncasecmp(key, name, length) == 0)
            return value;
    }
    return NULL;
}

static int read_more(struct parser *parser)
{
    memmove(parser->bytes, parser->bytes + parser->start, parser->end - parser->start);
    parser->end -= parser->start;
    parser->start = 0;

    ssize_t size = parser->source->read(parser->source, parser->bytes + parser->end,
                                        sizeof(parser->bytes) - parser->end);
    if (size <= 0)
        return size < 0 ? -1 : error_as(EINVAL, "the form ends before its last boundary");
    parser->end += (size_t)size;
    return 0;
}

/* In the parser's buffer until the next read. NULL on error. */
static const char *read_line(struct parser *parser)
{
    for (;;) {
        char *line = parser->bytes + parser->start;
        size_t size = parser->end - parser->start;
        char *end = memmem(line, size, "\r\n", 2);
        size_t length = end ? (size_t)(end - line) : size;

        if (length > LINE_LIMIT + !end || memchr(line, '\0', length)) {
            error_as(EINVAL, "a part's header has a NUL or more than %d bytes", LINE_LIMIT);
            return NULL;
        }
        if (end) {
            *end = '\0';
            parser->start += length + 2;
            return line;
        }
        if (read_more(parser) < 0)
            return NULL;
    }
}

/* Gives the sink, if there is one, all up to the next delimiter, and moves past that. */
static int read_content(struct parser *parser, struct part_sink *sink)
{
    size_t length = strlen(parser->delimiter);

    for (;;) {
        const char *bytes = parser->bytes + parser->start;
        size_t size = parser->end - parser->start;
        const char *found = memmem(bytes, size, parser->delimiter, length);
        /* The last bytes may be the start of a delimiter. */
        size_t content = found ? (size_t)(found - bytes) : size > length ? size - length : 0;

        if (sink && content && sink->data(sink, bytes, content) < 0)
            return -1;
        parser->start += content + (found ? length : 0);
        if (found)
            return 0;
        if (read_more(parser) < 0)
            return -1;
    }
}

/* After a delimiter: 1 if a part follows, or 0 if it was the last. */
static int read_delimiter_end(struct parser *parser)
{
    while (parser->end - parser->start < 2)
        if (read_more(parser) < 0)
            return -1;
    if (memcmp(parser->bytes + parser->start, "--", 2) == 0)
        return 0;

    const char *rest = read_line(parser);
    if (!rest)
        return -1;
    return rest[strspn(rest, " \t")] ? error_as(EINVAL, "text follows a boundary of the form") : 1;
}

/* 1 if the part is a file, and the sink has been told. */
static int read_headers(struct parser *parser, struct part_sink *sink)
{
    static const char wanted[] = "Content-Disposition:";
    char disposition[LINE_LIMIT + 1] = "";
    const char *line;

    for (int count = 0; (line = read_line(parser)) && *line; count++) {
        if (count == HEADER_LIMIT || !strchr(line, ':'))
            return error_as(EINVAL, "a part of the form has malformed headers");
        if (strncasecmp(line, wanted, strlen(wanted)) == 0)
            memcpy(disposition, line, strlen(line) + 1);
    }
    if (!line)
        return -1;

    struct arena_block *mark = arena_mark();
    const char *name = parameter(disposition, "name");
    int result = !name                       ? error_as(EINVAL, "a part of the form has no name")
                 : !text_equal(name, "file") ? 0
                 : sink->begin(sink, parameter(disposition, "filename")) < 0 ? -1
                                                                             : 1;
    arena_release(mark);
    return result;
}

int multipart_parse(const char *content_type, struct byte_source *source, struct part_sink *sink)
{
    const char *boundary = parameter(content_type, "boundary");
    struct parser *parser = arena_alloc(sizeof(*parser));

    if (text_empty(boundary) || strlen(boundary) > BOUNDARY_LIMIT)
        return error_as(EINVAL, "Content-Type needs a boundary of 1 to %d bytes", BOUNDARY_LIMIT);
    parser->source = source;
    parser->delimiter = arena_printf("\r\n--%s", boundary);
    /* So that the first boundary looks like the others. */
    parser->end = (size_t)(stpcpy(parser->bytes, "\r\n") - parser->bytes);
    if (read_content(parser, NULL) < 0)
        return -1;

    int more = read_delimiter_end(parser);
    for (int parts = 0; more > 0; parts++) {
        if (parts == PART_LIMIT)
            return error_as(EFBIG, "the form has more than %d parts: send several", PART_LIMIT);

        int is_file = read_headers(parser, sink);
        if (is_file < 0 || read_content(parser, is_file ? sink : NULL) < 0 ||
            (more = read_delimiter_end(parser)) < 0 || (is_file && sink->end(sink) < 0))
            return -1;
    }
    return more;
}
