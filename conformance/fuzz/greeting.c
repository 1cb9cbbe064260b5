/* The head of a TLS or HTTP connection. */
#include "gateway/greeting.h"

#include "conformance/fuzz/fuzz.h"

static void fuzz(const uint8_t *bytes, size_t size, UNUSED const char *text)
{
    char name[HOST_NAME_SIZE], early_name[HOST_NAME_SIZE];
    enum greeting verdict = greeting_read(bytes, size, false, name);

    if (verdict == GREETING_NAMED)
        assert(is_printable_ascii(name));
    assert(greeting_read(bytes, size, true, early_name) != GREETING_NAMED ||
           is_printable_ascii(early_name));
    /* How the client splits its writes must not hide a name. */
    enum greeting early = greeting_read(arena_copy(bytes, size / 2), size / 2, false, early_name);
    if (verdict == GREETING_NAMED && early != GREETING_UNFINISHED)
        assert(early == GREETING_NAMED && strcmp(name, early_name) == 0);
}
