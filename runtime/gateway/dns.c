#include "gateway/dns.h"

#include <arpa/nameser.h>
#include <ctype.h>
#include <string.h>

#include "gateway/reader.h"

enum {
    FLAG_ANSWER = 0x8000,
    FLAG_OPCODE = 0x7800,
    FLAG_TRUNCATED = 0x0200,
    FLAG_RECURSION_DESIRED = 0x0100,
    FLAG_RECURSION_AVAILABLE = 0x0080,
    POINTER_TO_QUESTION = 0xc000 | NS_HFIXEDSZ,
    TIME_TO_LIVE = 30,
    ANSWER_COUNT_OFFSET = 6,
    SERVICE_LABELS = 2,
};

/* A question comes first, so it has nothing to point back to: a pointer is an error. */
static bool read_name(struct reader *reader, char *name)
{
    size_t length = 0;

    for (struct reader label; (label = reader_counted(reader, 1)).size;) {
        if (label.size > NS_MAXLABEL || length + label.size + 2 > NS_MAXCDNAME)
            return false;
        for (size_t i = 0; i < label.size; i++) {
            int letter = tolower(label.bytes[i]);

            name[length++] =
                (char)(isalnum(letter) || letter == '-' || letter == '_' ? letter : '?');
        }
        name[length++] = '.';
    }
    name[length ? length - 1 : 0] = '\0';
    return true;
}

bool dns_parse_query(const uint8_t *bytes, size_t size, struct dns_query *query)
{
    struct reader reader = {bytes, size, false}, header = reader_take(&reader, NS_HFIXEDSZ);

    reader_take(&header, NS_INT16SZ);
    if (reader_number(&header, NS_INT16SZ) & (FLAG_ANSWER | FLAG_OPCODE) ||
        reader_number(&header, NS_INT16SZ) != 1 || !read_name(&reader, query->name))
        return false;
    query->type = (uint16_t)reader_number(&reader, NS_INT16SZ);
    if (reader_number(&reader, NS_INT16SZ) != ns_c_in)
        return false;
    query->question_size = size - reader.size;
    memcpy(query->question, bytes, query->question_size);
    return true;
}

static uint8_t *put_16(uint8_t *at, unsigned number)
{
    at[0] = (uint8_t)(number >> 8);
    at[1] = (uint8_t)number;
    return at + NS_INT16SZ;
}

size_t dns_write_answer(const struct dns_query *query, unsigned code,
                        const struct in6_addr *address, uint8_t answer[DNS_MESSAGE_SIZE])
{
    unsigned desired = (unsigned)query->question[2] << 8 & FLAG_RECURSION_DESIRED;
    bool has_record = address && query->type == ns_t_a;
    uint8_t *at = answer + NS_INT16SZ;

    memcpy(answer, query->question, query->question_size);
    at = put_16(at, FLAG_ANSWER | FLAG_RECURSION_AVAILABLE | desired | code);
    at = put_16(put_16(at, 1), has_record);
    put_16(put_16(at, 0), 0);
    if (!has_record)
        return query->question_size;
    at = put_16(answer + query->question_size, POINTER_TO_QUESTION);
    at = put_16(put_16(at, ns_t_a), ns_c_in);
    at = put_16(put_16(at, 0), TIME_TO_LIVE);
    at = mempcpy(put_16(at, NS_INADDRSZ), ip_bytes(address), NS_INADDRSZ);
    return (size_t)(at - answer);
}

static void skip_record(struct reader *reader)
{
    uint32_t length;

    while ((length = reader_number(reader, 1)) && length < NS_CMPRSFLGS)
        reader_take(reader, length);
    /* The rest of a pointer, then type, class and time to live. */
    reader_take(reader, (length != 0) + NS_RRFIXEDSZ - NS_INT16SZ);
    reader_counted(reader, NS_INT16SZ);
}

/* The two questions have the same length, so the records' pointers stay right. */
size_t dns_relay_answer(const struct dns_query *query, const uint8_t *message, size_t size,
                        uint8_t *answer, size_t room)
{
    struct reader reader = {message, size, false};
    struct reader head = reader_take(&reader, query->question_size);

    reader_take(&head, ANSWER_COUNT_OFFSET);
    uint32_t count = reader_number(&head, NS_INT16SZ);
    for (uint32_t i = 0; i < count && !reader.failed; i++)
        skip_record(&reader);
    if (reader.failed)
        return 0;
    size -= reader.size;
    if (size > room)
        return dns_write_answer(query, FLAG_TRUNCATED, NULL, answer);
    memcpy(answer, message, size);
    dns_write_answer(query, ns_r_noerror, NULL, answer);
    put_16(answer + ANSWER_COUNT_OFFSET, count);
    return size;
}

const char *dns_service_host(const char *name)
{
    for (int i = 0; i < SERVICE_LABELS && *name == '_' && strchr(name, '.'); i++)
        name = strchr(name, '.') + 1;
    return name;
}
