#include "proxy/http.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/arena.h"
#include "base/text.h"
#include "policy/message.h"

#define DIGITS "0123456789"
#define TOKEN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "!#$%&'*+-.^_`|~"

enum { FIELD_LIMIT = 256, METHOD_LIMIT = 31 };

int http_gather_line(struct bytes *gathered, struct input *input)
{
    size_t size = 0;
    char last = gathered->size ? gathered->data[gathered->size - 1] : '\0';

    /* Byte by byte, so that what is not HTTP is refused without waiting for a line's end. */
    do {
        if (size == input->size)
            break;
        char byte = input->at[size++];

        if (gathered->size + size > HTTP_HEAD_LIMIT)
            return error_new("its headers are over %dKiB", HTTP_HEAD_LIMIT / 1024);
        if ((last == '\r') != (byte == '\n'))
            return error_new("a line does not end with CRLF");
        if (iscntrl((unsigned char)byte) && byte != '\t' && byte != '\r' && byte != '\n')
            return error_new("it has a control character where HTTP has text");
        last = byte;
    } while (last != '\n');
    bytes_add(gathered, input_take(input, size), size);
    return size && last == '\n';
}

int http_gather_block(struct bytes *gathered, struct input *input)
{
    int whole;

    while ((whole = http_gather_line(gathered, input)) > 0)
        if (gathered->size == 2 || gathered->data[gathered->size - 3] == '\n')
            break;
    return whole;
}

string_list http_values(const struct http_head *head, const char *name)
{
    string_list values = {0};

    FOR_EACH(field, head->fields)
        if (strcasecmp(field->key, name) == 0)
            LIST_APPEND(values, field->value);
    return values;
}

string_list http_words(const struct http_head *head, const char *name)
{
    return text_split(folded(text_join(http_values(head, name), ",")), ", \t");
}

/* Some servers take _ for -. */
bool http_is_framing(const char *name)
{
    char *plain = folded(name);

    for (char *at = plain; (at = strchr(at, '_'));)
        *at = '-';
    return text_equal(plain, "content-length") || text_equal(plain, "transfer-encoding") ||
           text_equal(plain, "host");
}

static int parse_fields(string_list lines, size_t first, string_map *fields)
{
    if (lines.count > FIELD_LIMIT)
        return error_new("it has over %d headers", FIELD_LIMIT);
    for (size_t i = first; i < lines.count; i++) {
        const char *line = lines.items[i];
        size_t length = strspn(line, TOKEN);
        const char *name = arena_copy(line, length);

        if (!length || line[length] != ':' || (strchr(name, '_') && http_is_framing(name)))
            return error_new("a header is folded, or its name is malformed");
        LIST_APPEND(*fields, (struct pair){name, text_trim(line + length + 1)});
    }
    return 0;
}

static int parse_framing(struct http_head *head)
{
    string_list lengths = http_values(head, "content-length");
    string_list codings = http_values(head, "transfer-encoding");

    if (lengths.count + codings.count > 1)
        return error_new("it has more than one Content-Length or Transfer-Encoding");
    head->chunked = codings.count;
    head->length.set = lengths.count;
    if (head->chunked && (head->is_old || strcasecmp(codings.items[0], "chunked") != 0))
        return error_new("its Transfer-Encoding is not HTTP/1.1's chunked");
    if (head->length.set && (lengths.items[0][strspn(lengths.items[0], DIGITS)] ||
                             text_to_uint(lengths.items[0], INT64_MAX, &head->length.value) < 0))
        return error_new("its Content-Length is not a number");
    return 0;
}

static int parse_rest(string_list lines, const char *version, struct http_head *head)
{
    head->is_old = text_equal(version, "HTTP/1.0");
    if (!head->is_old && !text_equal(version, "HTTP/1.1"))
        return error_new("it is not HTTP/1.1");
    return parse_fields(lines, 1, &head->fields) < 0 ? -1 : parse_framing(head);
}

int http_parse_request(const char *block, struct http_head *head)
{
    string_list lines = text_split(block, "\r\n");
    char *rest = arena_strdup(lines.count ? lines.items[0] : "");
    const char *method = strsep(&rest, " "), *target = strsep(&rest, " ");
    size_t length = strspn(method, TOKEN);

    *head = (struct http_head){0};
    if (!rest || !length || method[length] || length > METHOD_LIMIT || !*target ||
        strchr(target, '\t'))
        return error_new("it is not HTTP/1.1");
    head->method = method;
    head->target = target;
    return parse_rest(lines, rest, head);
}

int http_parse_response(const char *block, struct http_head *head)
{
    string_list lines = text_split(block, "\r\n");
    char *rest = arena_strdup(lines.count ? lines.items[0] : "");
    const char *version = strsep(&rest, " "), *code = strsep(&rest, " ") ?: "";
    uint64_t status;

    *head = (struct http_head){0};
    if (strlen(code) != 3 || strspn(code, DIGITS) != 3 || *code == '0' ||
        text_to_uint(code, 999, &status) < 0)
        return error_new("it is not HTTP/1.1");
    head->status = (unsigned)status;
    return parse_rest(lines, version, head);
}

int http_parse_trailers(const char *block)
{
    string_map fields = {0};

    if (parse_fields(text_split(block, "\r\n"), 0, &fields) < 0)
        return -1;
    FOR_EACH(field, fields)
        if (http_is_framing(field->key))
            return error_new("a trailer is one that only a header may be");
    return 0;
}
