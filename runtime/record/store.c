#include "record/store.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

enum { TIME_DIGITS = 16, FILE_SIZE_LIMIT = 4 << 20 };

const char *record_folder(const char *records, const char *id, const char *created)
{
    return arena_printf("%s/" RECORD_SANDBOXES "/%s/%s", records, id, created);
}

const char *record_exec_path(const char *folder, const char *exec_id)
{
    return arena_printf("%s/" RECORD_EXECS "/%s", folder, exec_id);
}

const char *record_log_path(const char *folder, const char *exec_id)
{
    return exec_id ? arena_printf("%s" RECORD_LOG_SUFFIX, record_exec_path(folder, exec_id))
                   : arena_printf("%s/main" RECORD_LOG_SUFFIX, folder);
}

string_list record_main_paths(const char *folder)
{
    string_list names = {0}, paths = {0};

    dir_list(AT_FDCWD, folder, &names);
    FOR_EACH(name, names)
        if (text_after(*name, "main-"))
            LIST_APPEND(paths, arena_printf("%s/%s", folder, *name));
    return paths;
}

const char *record_new_main_path(const char *folder)
{
    return arena_printf("%s/main-%016" PRIx64, folder, (uint64_t)clock_wall());
}

const char *record_new_exec_id(void)
{
    /* The last four microseconds are random, since two execs may read the same time. */
    return arena_printf("exec-%016" PRIx64, (uint64_t)clock_wall() ^ arc4random_uniform(1 << 12));
}

bool record_is_exec_id(const char *text)
{
    const char *time = text_after(text, "exec-");

    return time && strspn(time, "0123456789abcdef") == TIME_DIGITS && !time[TIME_DIGITS];
}

static int append(int file, const struct json *record)
{
    const char *line = json_format(record, false);

    return fd_write_all(file, line, strlen(line));
}

int record_begin(const char *path, const char *state_file, const struct json *if_lost)
{
    const char *name = basename(path), *draft = arena_printf(".%s", name);
    const char *parent = arena_copy(path, (size_t)(name - path));
    OWNED_FD int dir = dir_make(AT_FDCWD, parent, 0700);

    /* Pruning may have removed the folder of an id that is being used again. */
    if (dir < 0 && (dir = dir_make(AT_FDCWD, parent, 0700)) < 0)
        return -1;
    bool first = state_file && symlinkat(state_file, dir, RECORD_STATE_LINK) == 0;
    OWNED_FD int fd = openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX) == 0 && append(fd, if_lost) == 0 &&
        renameat(dir, draft, dir, name) == 0)
        return fd_take(&fd);
    int cause = errno;
    unlinkat(dir, draft, 0);
    if (first)
        dir_remove(AT_FDCWD, parent);
    errno = cause;
    return error_errno("write in %s", parent);
}

/* On a full disk, the blocks that the file has already are the only room there is. */
static int overwrite(int file, const struct json *record)
{
    const char *line = json_format(record, false);
    off_t size = (off_t)strlen(line);

    if (size > lseek(file, 0, SEEK_CUR) || pwrite(file, line, (size_t)size, 0) != size ||
        ftruncate(file, size) < 0)
        return error_new("no room for the record");
    return 0;
}

int record_finish(int *file, const struct json *record)
{
    int result = append(*file, record) == 0 ? 0 : overwrite(*file, record);

    /* A child that we have just forked may still share the descriptor, and so the lock. */
    flock(*file, LOCK_UN);
    fd_close(file);
    return result;
}

struct json *record_read(const char *path, bool wait)
{
    OWNED_FD int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    size_t size;
    const char *text = file < 0 || flock(file, LOCK_SH | (wait ? 0 : LOCK_NB)) < 0
                           ? NULL
                           : file_read_fd(file, FILE_SIZE_LIMIT, &size);

    if (!text) {
        error_errno("read %s", path);
        return NULL;
    }
    /* The last line that is whole. */
    const char *end = memrchr(text, '\n', size) ?: text;
    const char *line = memrchr(text, '\n', (size_t)(end - text)) ?: text;
    struct json *record = json_parse(line, (size_t)(end - line), false);
    if (json_get(record, "reason"))
        return record;
    error_new("the record %s is damaged", path);
    return NULL;
}
