#include "base/host_program.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/text.h"

const char *host_program(const char *name)
{
    /* Daemons are in folders that an ordinary user's PATH lacks. */
    string_list folders = text_split(
        arena_printf("%s:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", getenv("PATH") ?: ""),
        ":");

    FOR_EACH(folder, folders) {
        const char *path = arena_printf("%s/%s", *folder, name);

        if (path[0] == '/' && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}
