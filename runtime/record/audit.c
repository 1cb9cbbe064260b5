#include "record/audit.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "record/audit_archive.h"
#include "record/upkeep.h"

struct json *audit_entry(const char *id, const char *event)
{
    struct json *entry = json_new(JSON_OBJECT);

    json_set(entry, "version", json_int(1));
    json_set(entry, "time", json_string(clock_format(clock_wall(), 3)));
    json_set(entry, "id", json_string(id));
    json_set(entry, "event", json_string(event));
    return entry;
}

static void rotate(const char *records)
{
    /* Even if this fails, as on a full disk, the log must stay bounded. */
    audit_archive(records, AUDIT_SIZE_LIMIT);
    (void)rename(arena_printf("%s/audit.jsonl", records),
                 arena_printf("%s/audit.1.jsonl", records));
}

/* Of all the writers that find it full, only the first gets the lock while it has its name. */
static void rotate_if_full(const char *records, const char *path, int log)
{
    struct stat ours, named;

    if (fstat(log, &ours) == 0 && ours.st_size >= AUDIT_SIZE_LIMIT &&
        flock(log, LOCK_EX | LOCK_NB) == 0 && stat(path, &named) == 0 &&
        named.st_ino == ours.st_ino)
        upkeep_start(rotate, records, log);
}

/* Overwrites the part of a line that a full disk cut short with spaces, which JSON ignores. */
static void blank_out(int log, size_t size)
{
    if (fcntl(log, F_SETFL, 0) == 0 && lseek(log, -(off_t)size, SEEK_CUR) >= 0)
        fd_write_all(log, memset(arena_alloc(size), ' ', size), size);
}

int audit_write(const char *records, const struct json *entry)
{
    const char *path = arena_printf("%s/audit.jsonl", records), *line = json_format(entry, false);
    OWNED_FD int log =
        open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    /* One write, so that lines never mix. */
    ssize_t written = log < 0 ? -1 : write(log, line, strlen(line));

    if (written < 0)
        return error_errno("write %s", path);
    if ((size_t)written < strlen(line)) {
        blank_out(log, (size_t)written);
        return error_new("write %s: the disk is full", path);
    }
    rotate_if_full(records, path, log);
    return 0;
}
