/* The host that an HTTP/1 request names (RFC 9112, 3). It takes for a request all that a lenient
 * server would, and then insists that the request has one reading. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "gateway/server_name.h"

#define BLANKS " \t\v\f\r\n"

enum { METHOD_LIMIT = 64 };

struct span {
    const char *text;
    size_t size;
};

static bool is_one_of(char letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

static struct span skip(struct span span, size_t size)
{
    return (struct span){span.text + size, span.size - size};
}

static struct span trim_start(struct span span)
{
    while (span.size && is_one_of(*span.text, BLANKS))
        span = skip(span, 1);
    return span;
}

static struct span trim(struct span span)
{
    while (span.size && is_one_of(span.text[span.size - 1], BLANKS))
        span.size--;
    return trim_start(span);
}

/* What comes before the first of the letters, or all of it. */
static struct span before(struct span span, const char *letters)
{
    size_t size = 0;

    while (size < span.size && !is_one_of(span.text[size], letters))
        size++;
    return (struct span){span.text, size};
}

static bool starts_with(struct span span, const char *prefix)
{
    return span.size >= strlen(prefix) && strncasecmp(span.text, prefix, strlen(prefix)) == 0;
}

/* False if the line has no end yet; it is then all that was left. */
static bool take_line(struct span *rest, struct span *line)
{
    const char *end = memchr(rest->text, '\n', rest->size);

    *line = (struct span){rest->text, end ? (size_t)(end - rest->text) : rest->size};
    *rest = skip(*rest, line->size + (end != NULL));
    if (line->size && line->text[line->size - 1] == '\r')
        line->size--;
    return end != NULL;
}

static bool could_start_request(struct span text)
{
    for (size_t i = 0; i < text.size && !is_one_of(text.text[i], BLANKS); i++)
        if (i == METHOD_LIMIT || !isgraph((unsigned char)text.text[i]))
            return false;
    return true;
}

static bool has_version(struct span line)
{
    for (size_t i = 1; i < line.size; i++)
        if (is_one_of(line.text[i - 1], BLANKS) && starts_with(skip(line, i), "HTTP/"))
            return true;
    return false;
}

/* Takes "name", "name:port" or "[address]:port". False if it is none of these, or differs from a
 * name that was found earlier. */
static bool note_host(struct span authority, char *name)
{
    bool bracketed = starts_with(authority, "[");
    struct span host = bracketed ? before(skip(authority, 1), "]") : before(authority, ":");
    char found[HOST_NAME_SIZE];

    if (bracketed && host.size + 2 > authority.size)
        return false;
    struct span port = skip(authority, host.size + (bracketed ? 2 : 0));
    for (size_t i = 0; i < port.size; i++)
        if (i ? !isdigit((unsigned char)port.text[i]) : port.text[i] != ':')
            return false;
    if (!server_name_copy(host.text, host.size, found) || (*name && strcasecmp(name, found) != 0))
        return false;
    memcpy(name, found, host.size + 1);
    return true;
}

/* A whole URL as the target overrides the Host header. */
static bool note_target(struct span line, char *name)
{
    struct span target = before(trim(skip(line, before(line, BLANKS).size)), BLANKS);
    struct span rest = skip(target, before(target, ":/").size);

    return !starts_with(rest, "://") || note_host(before(skip(rest, strlen("://")), "/?#"), name);
}

static bool has_stray_byte(struct span line)
{
    return memchr(line.text, '\r', line.size) || memchr(line.text, '\0', line.size);
}

static bool is_host_header(struct span line)
{
    struct span field = trim(before(line, ":"));

    return field.size == strlen("host") && starts_with(field, "host");
}

static enum server_name read_headers(struct span rest, bool ended, char *name)
{
    struct span line;

    for (bool after_host = false;; after_host = is_host_header(line)) {
        if (!take_line(&rest, &line) && !ended)
            return SERVER_NAME_UNFINISHED;
        if (!line.size)
            return *name ? SERVER_NAME_FOUND : SERVER_NAME_ABSENT;
        if (has_stray_byte(line) || (after_host && is_one_of(*line.text, BLANKS)))
            return SERVER_NAME_UNREADABLE;
        struct span value = skip(line, before(line, ":").size);
        if (is_host_header(line) && (!value.size || !note_host(trim(skip(value, 1)), name)))
            return SERVER_NAME_UNREADABLE;
    }
}

enum server_name server_name_read_http(const uint8_t *bytes, size_t size, bool ended,
                                       char name[HOST_NAME_SIZE])
{
    struct span rest = trim_start((struct span){(const char *)bytes, size}), line;

    *name = '\0';
    if (!could_start_request(rest))
        return SERVER_NAME_ABSENT;
    if (!take_line(&rest, &line) && !ended)
        return SERVER_NAME_UNFINISHED;
    if (!has_version(line))
        return SERVER_NAME_ABSENT;
    if (has_stray_byte(line) || !note_target(line, name))
        return SERVER_NAME_UNREADABLE;
    return read_headers(rest, ended, name);
}
