#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/guest/guest.h"
#include "base/arena.h"
#include "base/text.h"

const char *guest_child(const char *folder, const char *name)
{
    return arena_printf("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
}

const char *guest_path(const char *path)
{
    string_list kept = {0};
    char cwd[PATH_MAX];

    if (text_equal(path, "~") || text_after(path, "~/"))
        path = arena_printf("%s/%s", getenv("HOME") ?: "", path + 1);
    if (path[0] != '/') {
        if (!getcwd(cwd, sizeof(cwd))) {
            error_errno("find the working directory");
            return NULL;
        }
        path = guest_child(cwd, path);
    }

    string_list parts = text_split(path, "/");
    FOR_EACH(part, parts)
        if (text_equal(*part, ".."))
            kept.count -= kept.count > 0;
        else if (!text_equal(*part, "."))
            LIST_APPEND(kept, *part);
    return arena_printf("/%s", text_join(kept, "/"));
}

int guest_make_parents(const char *path)
{
    char *folder = arena_strdup(path);

    for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(folder, 0777) < 0 && errno != EEXIST)
            return error_errno("make %s", folder);
    }
    return 0;
}
