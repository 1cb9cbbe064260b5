#include "install/rewrite.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"

static const char *folder_of(const char *path)
{
    return dirname(arena_strdup(path));
}

/* `like` gives the owner and the mode. */
static int write_durably(const char *path, const char *text, const struct stat *like)
{
    OWNED_FD int folder = dir_make(AT_FDCWD, folder_of(path), 0755);

    if (folder < 0)
        return -1;
    OWNED_FD int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return error_errno("write in %s", folder_of(path));
    if (fd_write_all(file, text, strlen(text)) == 0 &&
        fchown(file, like->st_uid, like->st_gid) == 0 &&
        fchmod(file, like->st_mode & ALLPERMS) == 0 && fsync(file) == 0 && fsync(folder) == 0)
        return 0;
    error_errno("write in %s", folder_of(path));
    unlink(path);
    return -1;
}

/* Not beside the file, since CRI-O reads all that is in its drop-in folder. */
static int back_up(const struct registry *registry, const struct change *change,
                   const char **backup)
{
    /* An engine's file may hold a registry's password. */
    const struct stat private = {.st_uid = geteuid(), .st_gid = getegid(), .st_mode = 0600};

    if (!change->before)
        return 0;
    *backup = arena_printf("%s/agentsbx/backups/%s.%s", registry->config_home,
                           basename(arena_strdup(change->path)), clock_format(clock_wall(), 6));
    return write_durably(*backup, change->before, &private);
}

static int commit(const char *draft, const char *target)
{
    return rename(draft, target) < 0 ? error_errno("replace it") : 0;
}

int rewrite_config(const struct engine *engine, const struct registry *registry,
                   const struct change *change, const char **backup)
{
    struct stat like = {.st_uid = geteuid(), .st_gid = getegid(), .st_mode = 0644};
    const char *target = change->path;

    *backup = NULL;
    if (lstat(target, &like) == 0 &&
        (!(target = realpath(target, arena_alloc(PATH_MAX))) || stat(target, &like) < 0))
        return error_errno("follow the link %s", change->path);

    const char *draft = arena_printf("%s/.agentsbx-draft.%x", folder_of(target), arc4random());
    if (write_durably(draft, change->after, &like) < 0)
        return error_wrap("%s is unchanged", change->path);
    /* The links come before the file that names them. */
    if ((engine->verify && engine->verify(registry, change, draft) < 0) ||
        (engine->needs_links && registry_link(registry) < 0) ||
        back_up(registry, change, backup) < 0 || commit(draft, target) < 0) {
        unlink(draft);
        return error_wrap("%s is unchanged", change->path);
    }
    return 0;
}
