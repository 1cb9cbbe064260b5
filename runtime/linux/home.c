#include "linux/home.h"

#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/safepath.h"
#include "base/text.h"

enum { PASSWD_LIMIT = 4 << 20 };

const char *home_in_passwd(const char *passwd, uint32_t uid)
{
    FILE *lines = fmemopen((void *)passwd, strlen(passwd), "r");
    const char *home = NULL;

    if (!lines)
        return NULL;
    for (const struct passwd *user; !home && (user = fgetpwent(lines));)
        if (user->pw_uid == uid && !text_empty(user->pw_dir))
            home = arena_strdup(user->pw_dir);
    fclose(lines);
    return home;
}

const char *home_find(int proc, int root, const struct oci_process *process)
{
    const char *home = env_get(process->env, "HOME");

    if (!text_empty(home))
        return home;
    /* A passwd that is missing, huge or no plain file names nobody. */
    const char *passwd = safepath_read(proc, root, "/etc/passwd", PASSWD_LIMIT);
    return (passwd ? home_in_passwd(passwd, process->user.uid) : NULL) ?: "/";
}

bool home_may_be_scratch(const char *home)
{
    const char *clean = path_clean(home);

    return *home == '/' && (text_equal(clean, "/root") || text_after(clean, "/home/"));
}
