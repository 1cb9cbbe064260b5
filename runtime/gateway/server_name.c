#include "gateway/server_name.h"

#include <ctype.h>
#include <string.h>

enum server_name server_name_read(const uint8_t *bytes, size_t size, bool ended,
                                  char name[HOST_NAME_SIZE])
{
    size = size < SERVER_NAME_LIMIT ? size : SERVER_NAME_LIMIT;
    enum server_name verdict = server_name_read_tls(bytes, size, name);

    if (verdict == SERVER_NAME_ABSENT)
        verdict = server_name_read_http(bytes, size, ended, name);
    if (verdict != SERVER_NAME_UNFINISHED)
        return verdict;
    if (size == SERVER_NAME_LIMIT)
        return SERVER_NAME_UNREADABLE;
    return ended ? SERVER_NAME_ABSENT : SERVER_NAME_UNFINISHED;
}

bool server_name_copy(const void *bytes, size_t size, char name[HOST_NAME_SIZE])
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
