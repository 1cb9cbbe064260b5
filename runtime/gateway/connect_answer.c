#include "gateway/connect_answer.h"

#include <ctype.h>

/* "HTTP/1.x NNN", and then a space or the line's end. */
static unsigned parse_status(const uint8_t *bytes, size_t size)
{
    static const char pattern[] = "HTTP/1.# ###";
    unsigned digits = 0;
    size_t at = 0;

    for (; pattern[at] && at < size; at++) {
        if (pattern[at] == '#' ? !isdigit(bytes[at]) : bytes[at] != (uint8_t)pattern[at])
            return CONNECT_MALFORMED;
        digits = pattern[at] == '#' ? digits * 10 + (unsigned)(bytes[at] - '0') : 0;
    }
    if (at == size)
        return CONNECT_INCOMPLETE;
    return digits >= 100 && isspace(bytes[at]) ? digits : CONNECT_MALFORMED;
}

/* Up to and with the first empty line, or 0. Lines may end in a bare LF. */
static size_t head_length(const uint8_t *bytes, size_t size)
{
    for (size_t at = 2; at < size; at++)
        if (bytes[at] == '\n' && bytes[at - (bytes[at - 1] == '\r' ? 2 : 1)] == '\n')
            return at + 1;
    return 0;
}

unsigned connect_answer_parse(const uint8_t *bytes, size_t size, size_t *length)
{
    size_t head;

    for (*length = 0;; *length += head) {
        unsigned status = parse_status(bytes + *length, size - *length);

        if (status == CONNECT_MALFORMED || status >= 300)
            return status;
        head = head_length(bytes + *length, size - *length);
        if (status == CONNECT_INCOMPLETE || !head)
            return size < CONNECT_ANSWER_LIMIT ? CONNECT_INCOMPLETE : CONNECT_MALFORMED;
        if (status >= 200) {
            *length += head;
            return status;
        }
    }
}
