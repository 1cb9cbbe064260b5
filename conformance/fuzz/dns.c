/* A workload's DNS question, and the head of a packet that it sent elsewhere. */
#include "gateway/dns.h"

#include "conformance/fuzz/fuzz.h"
#include "gateway/packet.h"

static void fuzz(const uint8_t *bytes, size_t size, UNUSED const char *text)
{
    uint8_t answer[DNS_MESSAGE_SIZE];
    struct dns_query query;

    packet_parse(bytes, size, &(struct packet){0});
    if (!dns_parse_query(bytes, size, &query))
        return;
    assert(is_printable_ascii(query.name) && query.question_size <= size);
    size_t length = dns_write_answer(&query, 0, &(struct in6_addr){0}, answer);
    assert(length >= query.question_size && length <= sizeof(answer));
    assert(memcmp(answer, bytes, 2) == 0);
    /* The same bytes as a server's answer to that question. */
    assert(dns_relay_answer(&query, bytes, size, answer, sizeof(answer)) <= sizeof(answer));
}
