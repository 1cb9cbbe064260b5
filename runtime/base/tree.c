#include "base/tree.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"

/* A folder that lies deeper is moved to the top, and removed in the next round. */
enum { DEPTH_LIMIT = 64 };

static int remove_entry(int top, int dir, const char *name, int depth)
{
    if (unlinkat(dir, name, 0) == 0 || errno == ENOENT)
        return 0;
    if (errno != EISDIR)
        return error_errno("remove %.200s", name);

    OWNED_FD int folder = openat(dir, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0 || (faccessat(folder, ".", R_OK | W_OK | X_OK, 0) < 0 &&
                       chmod(fd_path(folder, NULL), S_IRWXU) < 0))
        return error_errno("remove %.200s", name);
    if (depth == DEPTH_LIMIT)
        return renameat(dir, name, top, arena_printf("%x-%x", arc4random(), arc4random())) < 0
                   ? error_errno("remove %.200s", name)
                   : 0;
    while (unlinkat(dir, name, AT_REMOVEDIR) < 0 && errno != ENOENT) {
        struct arena_block *mark = arena_mark();
        string_list names;

        if (errno != ENOTEMPTY)
            return error_errno("remove %.200s", name);
        if (dir_list(folder, ".", &names) < 0)
            return -1;
        FOR_EACH(child, names)
            if (remove_entry(depth ? top : folder, folder, *child, depth + 1) < 0)
                return -1;
        arena_release(mark);
    }
    return 0;
}

int tree_remove(int dir, const char *name)
{
    return remove_entry(-1, dir, name, 0);
}

int tree_copy_data(int from, int to)
{
    off_t at = 0;

    while ((at = lseek(from, at, SEEK_DATA)) >= 0) {
        off_t hole = lseek(from, at, SEEK_HOLE);

        if (hole < 0 || lseek(to, at, SEEK_SET) < 0 ||
            sendfile(to, from, &at, (size_t)(hole - at)) < 0)
            break;
    }
    return errno == ENXIO ? 0 : -1;
}

int tree_copy_file(int from, int to)
{
    return tree_copy_data(from, to) < 0 ? -1 : ftruncate(to, lseek(from, 0, SEEK_END));
}
