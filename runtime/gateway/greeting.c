#include "gateway/greeting.h"

#include <ctype.h>
#include <string.h>

enum greeting greeting_read(const uint8_t *bytes, size_t size, bool ended,
                            char name[HOST_NAME_SIZE])
{
    size = size < GREETING_LIMIT ? size : GREETING_LIMIT;
    enum greeting verdict = greeting_read_tls(bytes, size, name);

    if (verdict == GREETING_NAMELESS)
        verdict = greeting_read_http(bytes, size, ended, name);
    if (verdict != GREETING_UNFINISHED)
        return verdict;
    if (size == GREETING_LIMIT)
        return GREETING_UNREADABLE;
    return ended ? GREETING_NAMELESS : GREETING_UNFINISHED;
}

bool greeting_copy_name(const void *bytes, size_t size, char name[HOST_NAME_SIZE])
{
    if (size >= HOST_NAME_SIZE)
        return false;
    for (size_t i = 0; i < size; i++)
        if (!isgraph(((const uint8_t *)bytes)[i]))
            return false;
    memcpy(name, bytes, size);
    name[size] = '\0';
    return true;
}
