#include "base/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/text.h"

/* Into a buffer that the caller frees, even after a failure. */
static ssize_t read_whole(int fd, size_t limit, char **bytes)
{
    size_t capacity = 0, used = 0;

    for (;;) {
        if (used == capacity) {
            capacity = capacity > limit / 4 ? limit + 1 : 4 * capacity ?: 4096;
            char *grown = realloc(*bytes, capacity);

            if (!grown)
                return error_errno("read");
            *bytes = grown;
        }
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, *bytes + used, capacity - used));

        if (got <= 0)
            return got < 0 ? error_errno("read") : (ssize_t)used;
        used += (size_t)got;
        if (used > limit) {
            error_record(EFBIG, "the limit is %zu bytes", limit);
            return -1;
        }
    }
}

/* Most files are a few bytes, so the arena gets only what was read. */
char *file_read_fd(int fd, size_t limit, size_t *size)
{
    char *bytes = NULL;
    ssize_t used = read_whole(fd, limit, &bytes);
    char *text = used < 0 ? NULL : arena_copy(bytes, (size_t)used);

    free(bytes);
    if (text && size)
        *size = (size_t)used;
    return text;
}

char *file_read_back(int fd, size_t limit, size_t *size)
{
    if (lseek(fd, 0, SEEK_SET) == 0)
        return file_read_fd(fd, limit, size);
    error_errno("seek");
    return NULL;
}

char *file_read(int dir, const char *path, size_t limit, size_t *size)
{
    OWNED_FD int fd = openat(dir, path, O_RDONLY | O_NOCTTY | O_CLOEXEC);

    if (fd < 0) {
        error_errno("open %s", path);
        return NULL;
    }
    char *bytes = file_read_fd(fd, limit, size);
    if (!bytes)
        error_wrap("%s", path);
    return bytes;
}

int file_write(int dir, const char *path, const char *text)
{
    OWNED_FD int fd = openat(dir, path, O_WRONLY | O_CLOEXEC);

    if (fd < 0)
        return error_errno("open %s", path);
    if (TEMP_FAILURE_RETRY(write(fd, text, strlen(text))) < 0)
        return error_errno("write \"%.128s\" to %s", text, path);
    return 0;
}

int file_replace(int dir, const char *path, const void *bytes, size_t size, mode_t mode)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *draft =
        arena_printf("%.*s.%.200s.%x", (int)(name - path), path, name, arc4random());
    OWNED_FD int fd = openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

    if (fd < 0)
        return error_errno("write %s", path);
    if (fd_write_all(fd, bytes, size) == 0 && renameat(dir, draft, dir, path) == 0)
        return 0;
    error_errno("write %s", path);
    unlinkat(dir, draft, 0);
    return -1;
}

int stdout_flush(void)
{
    /* The errno of an earlier write is long gone. */
    errno = 0;
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_errno("cannot write to standard output");
    return 0;
}

int dir_make(int dir, const char *path, mode_t mode)
{
    int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0)
        return fd;
    char *partial = arena_printf("%s/", path);
    for (char *slash = partial; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdirat(dir, partial, mode) < 0 && errno != EEXIST)
            return error_errno("make folder %s", partial);
        *slash = '/';
    }
    fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? error_errno("open folder %s", path) : fd;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

int dir_list(int dir, const char *path, string_list *names)
{
    OWNED_FD int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    OWNED_DIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    string_list found = {0};

    if (!listing)
        return error_errno("open folder %s", path);
    fd_take(&fd);
    for (const struct dirent *entry; errno = 0, (entry = readdir(listing));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            LIST_APPEND(found, arena_strdup(entry->d_name));
    if (errno)
        return error_errno("list folder %s", path);
    if (found.count)
        qsort(found.items, found.count, sizeof(*found.items), compare_names);
    *names = found;
    return 0;
}

int dir_remove(int dir, const char *path)
{
    if (unlinkat(dir, path, 0) == 0 || errno == ENOENT)
        return 0;
    if (errno != EISDIR)
        return error_errno("remove %s", path);
    if (unlinkat(dir, path, AT_REMOVEDIR) == 0)
        return 0;

    OWNED_FD int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    string_list names;
    if (fd < 0 || dir_list(fd, ".", &names) < 0)
        return errno == ENOENT ? 0 : error_errno("remove %s", path);
    FOR_EACH(name, names)
        if (dir_remove(fd, *name) < 0)
            return error_wrap("%s", path);
    if (unlinkat(dir, path, AT_REMOVEDIR) < 0 && errno != ENOENT)
        return error_errno("remove %s", path);
    return 0;
}
