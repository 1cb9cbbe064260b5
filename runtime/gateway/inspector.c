#include "gateway/inspector.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "gateway/reader.h"

enum { FIRST_TLS_RECORD_TYPE = 20, LAST_TLS_RECORD_TYPE = 23 };

void inspector_start(struct inspector *inspector, typeof(inspector->judge) judge, uint16_t port,
                     bool any_name)
{
    memset(inspector, 0, offsetof(struct inspector, hpack_kinds));
    inspector->judge = judge;
    inspector->port = port;
    inspector->any_name = any_name;
}

/* Leaves `port` alone if the text has none. False if it is malformed. */
static bool split_authority(const char *text, size_t size, char *host, uint16_t *port)
{
    size_t bracket = size && *text == '[';
    const char *end = text + size, *after = memchr(text, bracket ? ']' : ':', size);
    size_t length = (size_t)((after ?: end) - text) - bracket;
    uint32_t number = 0;

    if ((bracket && !after) || length >= HOST_NAME_SIZE)
        return false;
    for (size_t i = 0; i < size; i++)
        if (!isgraph((unsigned char)text[i]))
            return false;
    after = after ? after + bracket : end;
    if (after < end && *after++ != ':')
        return false;
    for (const char *digit = after; digit < end; digit++) {
        number = number * 10 + (uint32_t)(*digit - '0');
        if (!isdigit((unsigned char)*digit) || number > UINT16_MAX)
            return false;
    }
    if (after < end)
        *port = (uint16_t)number;
    *(char *)mempcpy(host, text + bracket, length) = '\0';
    return true;
}

static bool take_host(struct inspector *inspector, const char *text, size_t size, uint16_t *port)
{
    char host[HOST_NAME_SIZE];

    if (!split_authority(text, size, host, port))
        return false;
    inspector->many_hosts |= *inspector->host && strcasecmp(host, inspector->host) != 0;
    memcpy(inspector->host, host, strlen(host) + 1);
    return true;
}

enum inspection inspector_judge_name(struct inspector *inspector, const char *text, size_t size)
{
    if (inspector->any_name || !size)
        return INSPECTION_PASSED;
    if (!take_host(inspector, text, size, &(uint16_t){0}))
        return INSPECTION_UNREADABLE;
    return inspector->judge(inspector->host, inspector->port) == HOST_REFUSED
               ? INSPECTION_REFUSED_NAME
               : INSPECTION_PASSED;
}

enum inspection inspector_judge_target(struct inspector *inspector, const char *text, size_t size,
                                       uint16_t port)
{
    bool had_host = *inspector->host;

    if (!take_host(inspector, text, size, &port) || !*inspector->host)
        return INSPECTION_UNREADABLE;
    enum host_access access = inspector->judge(inspector->host, port);

    inspector->many_hosts |= had_host && port != inspector->port;
    inspector->port = port;
    /* Never set again: the server at the other end may be no proxy, and ignore the target. */
    inspector->any_name &= access == HOST_BY_ADDRESS;
    return access == HOST_REFUSED ? INSPECTION_REFUSED_TARGET : INSPECTION_PASSED;
}

/* A message begins here: at the start, after an HTTP/1 request, and so inside a CONNECT. */
static void choose_reader(struct inspector *inspector, struct reader *input)
{
    uint8_t first = *input->bytes;

    inspector->size = 0;
    inspector->http1 = (struct http1_state){0};
    if (isspace(first))
        reader_take(input, 1);
    else if (first < FIRST_TLS_RECORD_TYPE || first > LAST_TLS_RECORD_TYPE || inspector->any_name)
        inspector->reading = READING_HTTP1;
    else
        inspector->reading = READING_TLS;
}

enum inspection inspector_feed(struct inspector *inspector, const uint8_t *bytes, size_t size)
{
    struct reader input = {bytes, size, false};
    enum inspection result = INSPECTION_PASSED;

    /* A server may act on a last line that has no end. */
    if (!size && !inspector->skip && inspector->reading == READING_HTTP1 && inspector->size)
        return inspector_end_http1_line(inspector);
    while (input.size && result == INSPECTION_PASSED) {
        if (inspector->skip)
            inspector->skip -= reader_take(&input, MIN(inspector->skip, input.size)).size;
        else if (inspector->reading == READING_START)
            choose_reader(inspector, &input);
        else if (inspector->reading == READING_TLS)
            result = inspector_read_tls(inspector, &input);
        else if (inspector->reading == READING_HTTP1)
            result = inspector_read_http1(inspector, &input);
        else
            result = inspector_read_http2(inspector, &input);
    }
    return result;
}
