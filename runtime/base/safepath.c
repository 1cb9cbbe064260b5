#include "base/safepath.h"

#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

enum { RACE_RETRIES = 256, LINKS_MAX = 40 };

int safepath_resolve(int dir, const char *path, int flags, uint64_t resolve)
{
    struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC), .resolve = resolve};
    long fd = -1;

    /* A rename or mount anywhere on the machine makes a look-up through ".." ask for a retry. */
    for (int tries = 0; tries < RACE_RETRIES; tries++) {
        fd = syscall(SYS_openat2, dir, path, &how, sizeof(how));
        if (fd >= 0 || errno != EAGAIN)
            break;
    }
    return fd < 0 ? error_errno("open %s", path) : (int)fd;
}

int safepath_open(int root, const char *path, int flags)
{
    return safepath_resolve(root, path, flags, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}

static int make_entry(int root, const char *path, mode_t type, int *links_left)
{
    int fd = safepath_open(root, path, O_PATH);

    if (fd >= 0 || error_number() != ENOENT)
        return fd;

    char *folder_path = arena_printf("/%s", path);
    for (size_t end = strlen(folder_path) - 1; end > 0 && folder_path[end] == '/'; end--)
        folder_path[end] = '\0';
    char *name = strrchr(folder_path, '/');
    *name++ = '\0';
    if (!*name)
        return -1;
    OWNED_FD int folder = make_entry(root, *folder_path ? folder_path : "/", S_IFDIR, links_left);
    if (folder < 0)
        return -1;

    /* Neither call follows a link in the last component. */
    int made =
        type == S_IFDIR ? mkdirat(folder, name, 0755) : mknodat(folder, name, S_IFREG | 0644, 0);
    if (made < 0 && errno != EEXIST)
        return error_errno("make %s", path);
    if (made < 0) {
        char *target = arena_alloc(PATH_MAX);

        if (readlinkat(folder, name, target, PATH_MAX - 1) > 0 && (*links_left)-- > 0)
            return make_entry(root, path_under(folder_path, target), type, links_left);
    }
    return safepath_open(root, path, O_PATH);
}

int safepath_make(int root, const char *path, mode_t type)
{
    int links_left = LINKS_MAX;

    return make_entry(root, path, type, &links_left);
}

char *safepath_read(int proc, int root, const char *path, size_t limit)
{
    OWNED_FD int handle = safepath_open(root, path, O_PATH);
    struct stat status;

    if (handle < 0)
        return NULL;
    if (fstat(handle, &status) < 0 || !S_ISREG(status.st_mode)) {
        error_new("%s is not a regular file", path);
        return NULL;
    }
    /* Some of the kernel's regular files block, and an image may link to one. */
    OWNED_FD int fd =
        openat(proc, arena_printf("self/fd/%d", handle), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        error_errno("open %s", path);
        return NULL;
    }
    char *text = file_read_fd(fd, limit, NULL);
    if (!text)
        error_wrap("%s", path);
    return text;
}

char *path_clean(const char *path)
{
    string_list parts = text_split(path, "/"), kept = {0};

    FOR_EACH(part, parts) {
        if (text_equal(*part, ".."))
            kept.count -= kept.count > 0;
        else if (!text_equal(*part, "."))
            LIST_APPEND(kept, *part);
    }
    return arena_printf("/%s", text_join(kept, "/"));
}

bool path_within(const char *path, const char *folder)
{
    const char *rest = text_after(path, folder);

    return rest && (!*rest || *rest == '/' || text_equal(folder, "/"));
}

const char *path_under(const char *base, const char *path)
{
    return *path == '/' ? path : arena_printf("%s/%s", base, path);
}
