#include "container/secrets.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "stream/redact_client.h"

static const char *read_store(int folder, size_t *size)
{
    const char *store = file_read(folder, REDACT_STORE, REDACT_STORE_LIMIT, size);

    if (store || error_number() != ENOENT)
        return store;
    *size = 0;
    return "";
}

/* A store only grows at its end, so after a rollback one of the two often starts with the other. */
int secrets_carry(int from, int to)
{
    size_t size, kept_size, same = 0;
    const char *added = read_store(from, &size), *kept = read_store(to, &kept_size);

    if (!added || !kept)
        return error_wrap("the sandbox's secrets");
    while (same < size && same < kept_size && added[same] == kept[same])
        same++;
    if (same == size)
        return 0;
    while (same && added[same])
        same--;
    char *both = arena_alloc(kept_size + size - same);
    memcpy(mempcpy(both, kept, kept_size), added + same, size - same);
    if (file_replace(to, REDACT_STORE, both, kept_size + size - same, 0600) < 0)
        return error_wrap("the sandbox's secrets");
    return 0;
}

int secrets_keep_in(const char *folder, int state_dir)
{
    OWNED_FD int lasting = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (secrets_carry(state_dir, lasting) < 0)
        return -1;
    unlinkat(state_dir, REDACT_STORE, 0);
    if (symlinkat(arena_printf("%s/" REDACT_STORE, folder), state_dir, REDACT_STORE) < 0)
        return error_errno("link the sandbox's secrets");
    return 0;
}
