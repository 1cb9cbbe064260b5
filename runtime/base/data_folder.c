#include "base/data_folder.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"

const char *data_folder(void)
{
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    bool rootless = geteuid() != 0 || process_in_user_namespace();

    if (rootless && data && *data == '/')
        return arena_printf("%s/agentsbx", data);
    if (rootless && home && *home == '/')
        return arena_printf("%s/.local/share/agentsbx", home);
    if (geteuid() == 0)
        return "/var/lib/agentsbx";
    error_new("there is no folder to keep data in: set HOME or XDG_DATA_HOME");
    return NULL;
}

const char *data_folder_path(const char *store)
{
    const char *folder = data_folder();

    return folder ? arena_printf("%s/%s", folder, store) : NULL;
}

int data_folder_open(const char *store)
{
    const char *path = data_folder_path(store);
    struct stat status;

    if (!path)
        return -1;

    bool existed = access(path, F_OK) == 0;
    OWNED_FD int folder = dir_make(AT_FDCWD, path, 0700);
    if (folder < 0)
        return -1;
    /* A new store must itself survive a reboot. */
    if (fstat(folder, &status) < 0 || (!existed && syncfs(folder) < 0))
        return error_errno("write %s", path);
    if (status.st_uid != geteuid())
        return error_new("%s belongs to user %u: run as that user", path, status.st_uid);
    if (status.st_mode & (S_IRWXG | S_IRWXO))
        return error_new("others can enter %s: if you trust what it holds, chmod 700 it", path);
    return fd_take(&folder);
}
