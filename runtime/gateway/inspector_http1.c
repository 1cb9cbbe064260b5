/* HTTP/1 requests, a line at a time (RFC 9112). It takes for a request all that a lenient server
 * would, and then insists that there is one way to read it and to find its end. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "gateway/inspector.h"
#include "gateway/reader.h"

#define VERSION " http/"
#define SCHEME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-."

enum { NUMBER_DIGITS = 15 };

static bool has_version(const struct http1_line *line)
{
    return line->version_matched == strlen(VERSION);
}

static bool is_token(uint8_t byte)
{
    return isalnum(byte) || (byte && strchr("!#$%&'*+-.^_`|~", byte));
}

static bool is_word(const char *text, size_t size, const char *word)
{
    return size == strlen(word) && strncasecmp(text, word, size) == 0;
}

static uint16_t scheme_port(const char *scheme, size_t size)
{
    if (is_word(scheme, size, "https") || is_word(scheme, size, "wss"))
        return 443;
    return is_word(scheme, size, "ftp") ? 21 : 80;
}

static enum inspection judge_request_target(struct inspector *inspector, const char *target)
{
    size_t scheme = strcspn(target, ":/ ");
    bool connect = inspector->http1.connect, absolute = strncmp(target + scheme, "://", 3) == 0;
    const char *authority = connect || !absolute ? target : target + scheme + strlen("://");
    size_t size = strcspn(authority, connect ? " " : "/?# ");

    if (inspector->http1.line.cut && !authority[size])
        return INSPECTION_UNREADABLE;
    if (!connect && !absolute)
        return INSPECTION_PASSED;
    return inspector_judge_target(inspector, authority, size,
                                  connect ? 443 : scheme_port(target, scheme));
}

/* Some proxies obey HTTP/0.9, which has no version, and pass on any method. */
static bool could_be_proxied(const struct http1_state *state, const char *line, const char *target)
{
    size_t scheme = strspn(target, SCHEME_LETTERS);
    bool absolute = strncmp(target + scheme, "://", 3) == 0;

    if (state->connect)
        return isalnum((unsigned char)*target) || *target == '[';
    if (has_version(&state->line))
        return absolute || (state->line.cut && !target[scheme]);
    return absolute && strncasecmp(line, "GET ", strlen("GET ")) == 0;
}

static enum inspection read_request_line(struct inspector *inspector, const char *line)
{
    struct http1_state *state = &inspector->http1;
    size_t method = strcspn(line, " ");
    const char *target = line + method + (line[method] != '\0');
    bool is_http = has_version(&state->line) && !state->line.odd_method;

    state->connect = is_word(line, method, "CONNECT");
    state->at = AT_HEADER;
    if (strcmp(line, "PRI * HTTP/2.0") == 0)
        inspector->reading = READING_HTTP2;
    if (is_http || could_be_proxied(state, line, target))
        return judge_request_target(inspector, target);
    inspector->skip = SKIP_ALL;
    return INSPECTION_PASSED;
}

/* Returns what follows the number, or NULL if there is none. */
static const char *read_number(const char *text, int base, uint64_t *number)
{
    size_t digits = strspn(text, base == 16 ? "0123456789abcdefABCDEF" : "0123456789");

    if (!digits || digits - strspn(text, "0") > NUMBER_DIGITS || tolower(text[digits]) == 'x')
        return NULL;
    *number = strtoull(text, NULL, base);
    return text + digits;
}

static bool read_content_length(struct http1_state *state, const char *value)
{
    uint64_t length;
    const char *rest = read_number(value, 10, &length);

    if (!rest || *rest || state->chunked || (state->has_length && state->length != length))
        return false;
    state->has_length = true;
    state->length = length;
    return true;
}

/* The last coding must be "chunked". */
static bool read_transfer_encoding(struct http1_state *state, const char *value)
{
    const char *comma = strrchr(value, ','), *last = comma ? comma + 1 : value;

    if (state->has_length || state->chunked)
        return false;
    state->chunked = strcasecmp(last + (*last == ' '), "chunked") == 0;
    return state->chunked;
}

static enum inspection read_header(struct inspector *inspector, const char *line)
{
    struct http1_state *state = &inspector->http1;
    const char *name = line + (*line == ' ');
    size_t size = strcspn(name, " :");
    const char *colon = name + size + (name[size] == ' ');
    bool host = is_word(name, size, "Host"), length = is_word(name, size, "Content-Length");
    bool folded = name != line, continues_judged = folded && state->after_judged_header;

    state->after_judged_header = host || length || is_word(name, size, "Transfer-Encoding");
    if (!state->after_judged_header)
        return continues_judged ? INSPECTION_UNREADABLE : INSPECTION_PASSED;
    /* Servers disagree on whether a padded name counts, and so on where the body ends. */
    if (folded || state->line.cut || *colon != ':' || (!host && colon != name + size))
        return INSPECTION_UNREADABLE;
    const char *value = colon + 1 + (colon[1] == ' ');
    if (host)
        return inspector_judge_name(inspector, value, strlen(value));
    return (length ? read_content_length : read_transfer_encoding)(state, value)
               ? INSPECTION_PASSED
               : INSPECTION_UNREADABLE;
}

static enum inspection end_head(struct inspector *inspector)
{
    struct http1_state *state = &inspector->http1;

    /* Proxies disagree on whether such a body goes into the tunnel. */
    if (state->connect && (state->chunked || state->length))
        return INSPECTION_UNREADABLE;
    if (state->chunked && state->at == AT_HEADER) {
        state->at = AT_CHUNK_SIZE;
    } else {
        inspector->skip = state->length;
        inspector->reading = READING_START;
    }
    return INSPECTION_PASSED;
}

static enum inspection read_chunk_size(struct inspector *inspector, const char *line)
{
    const char *rest = read_number(line, 16, &inspector->skip);

    inspector->http1.at = inspector->skip ? AT_CHUNK_END : AT_TRAILER;
    return rest && (!*rest || *rest == ';' || *rest == ' ') ? INSPECTION_PASSED
                                                            : INSPECTION_UNREADABLE;
}

static enum inspection read_line(struct inspector *inspector, const char *line, bool empty)
{
    switch (inspector->http1.at) {
    case AT_METHOD:
    case AT_TARGET:
        return read_request_line(inspector, line);
    case AT_CHUNK_SIZE:
        return read_chunk_size(inspector, line);
    case AT_CHUNK_END:
        inspector->http1.at = AT_CHUNK_SIZE;
        return empty ? INSPECTION_PASSED : INSPECTION_UNREADABLE;
    default:
        if (empty)
            return end_head(inspector);
        /* A line of blanks ends the head for some servers, and not for others. */
        return *line ? read_header(inspector, line) : INSPECTION_UNREADABLE;
    }
}

enum inspection inspector_end_http1_line(struct inspector *inspector)
{
    char *line = (char *)inspector->buffer;
    size_t size = inspector->size;

    line[size - (size && line[size - 1] == ' ')] = '\0';
    inspector->size = 0;
    enum inspection result = read_line(inspector, line, size == 0);
    inspector->http1.line = (struct http1_line){0};
    return result;
}

/* Keeps the start of the line, with each run of blanks as one space. */
static void keep(struct inspector *inspector, uint8_t byte)
{
    struct http1_line *line = &inspector->http1.line;

    byte = isspace(byte) ? ' ' : byte;
    if (!has_version(line))
        line->version_matched = tolower(byte) == VERSION[line->version_matched]
                                    ? line->version_matched + 1
                                    : byte == ' ';
    if (byte == ' ' && inspector->size && inspector->buffer[inspector->size - 1] == ' ')
        return;
    if (inspector->size < INSPECTOR_LIMIT - 1)
        inspector->buffer[inspector->size++] = byte;
    else
        line->cut = true;
}

enum inspection inspector_read_http1(struct inspector *inspector, struct reader *input)
{
    struct http1_state *state = &inspector->http1;
    uint8_t byte = (uint8_t)reader_number(input, 1);

    if (byte == '\n')
        return inspector_end_http1_line(inspector);
    if (state->at == AT_METHOD && isspace(byte))
        state->at = AT_TARGET;
    state->line.odd_method |= state->at == AT_METHOD && !is_token(byte);
    /* A binary protocol, and no server's request line. */
    if (state->line.odd_method && !byte && !has_version(&state->line))
        inspector->skip = SKIP_ALL;
    /* Some servers end a line at a lone CR, or a string at a NUL. */
    state->line.has_stray_byte |= state->line.after_return || !byte;
    if (state->line.after_return)
        keep(inspector, ' ');
    state->line.after_return = byte == '\r';
    if (byte != '\r')
        keep(inspector, byte);
    bool is_http = state->at > AT_TARGET || (has_version(&state->line) && !state->line.odd_method);
    return is_http && state->line.has_stray_byte ? INSPECTION_UNREADABLE : INSPECTION_PASSED;
}
