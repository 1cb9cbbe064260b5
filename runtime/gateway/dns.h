/* The server's side of DNS, which c-ares lacks: reading one question and writing its answer. Pure
 * functions of bytes. */
#pragma once

#include "gateway/endpoint.h"

enum {
    DNS_MESSAGE_SIZE = 512,
    /* A header, the longest name, a type and a class. */
    DNS_QUESTION_SIZE = 12 + 255 + 4,
};

struct dns_query {
    /* In lower case with no final dot. A byte that no host name has reads as "?". */
    char name[HOST_NAME_SIZE];
    uint16_t type;
    uint8_t question[DNS_QUESTION_SIZE];
    size_t question_size;
};

/* False for all but a standard query with one question, of class IN. */
bool dns_parse_query(const uint8_t *bytes, size_t size, struct dns_query *query);

/* Returns the answer's size. `code` is an ns_r_ one. An IPv4 `address`, which may be NULL, is
 * given only if the question asks for one. */
size_t dns_write_answer(const struct dns_query *query, unsigned code,
                        const struct in6_addr *address, uint8_t answer[DNS_MESSAGE_SIZE]);

/* Makes a server's message the answer to the query, with its answer section alone. If that needs
 * more than `room`, which is DNS_MESSAGE_SIZE at least, the answer is empty and marked as
 * truncated. Returns its size, or 0 if the message is malformed. */
size_t dns_relay_answer(const struct dns_query *query, const uint8_t *message, size_t size,
                        uint8_t *answer, size_t room);

/* What follows the one or two labels that name a service, as in _http._tcp.HOST or _dmarc.HOST. */
const char *dns_service_host(const char *name);
