/* The head of a TLS or HTTP connection. */
#include "gateway/server_name.h"

#include "conformance/fuzz/fuzz.h"

static void fuzz(const uint8_t *bytes, size_t size, UNUSED const char *text)
{
    char name[HOST_NAME_SIZE], early_name[HOST_NAME_SIZE];
    enum server_name verdict = server_name_read(bytes, size, false, name);

    if (verdict == SERVER_NAME_FOUND)
        assert(is_printable_ascii(name));
    assert(server_name_read(bytes, size, true, early_name) != SERVER_NAME_FOUND ||
           is_printable_ascii(early_name));
    /* How the client splits its writes must not hide a name. */
    enum server_name early =
        server_name_read(arena_copy(bytes, size / 2), size / 2, false, early_name);
    if (verdict == SERVER_NAME_FOUND && early != SERVER_NAME_UNFINISHED)
        assert(early == SERVER_NAME_FOUND && strcmp(name, early_name) == 0);
}
