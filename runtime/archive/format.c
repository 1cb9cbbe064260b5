#include "archive/format.h"

#include <endian.h>
#include <linux/limits.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"

FILE *archive_stream(int fd, const char *mode)
{
    enum { BUFFER_SIZE = 16 << 10 };
    FILE *stream = fdopen(fd, mode);

    if (!stream) {
        error_errno("open the archive");
        close(fd);
        return NULL;
    }
    /* Small files gather here, and the chunks of large ones pass it by. */
    setvbuf(stream, arena_alloc(BUFFER_SIZE), _IOFBF, BUFFER_SIZE);
    return stream;
}

void archive_close(FILE **stream)
{
    if (*stream)
        fclose(*stream);
    *stream = NULL;
}

static int put(FILE *out, const void *bytes, size_t size)
{
    return size && fwrite(bytes, size, 1, out) != 1 ? error_errno("write") : 0;
}

int format_put_number(FILE *out, uint64_t number)
{
    uint64_t stored = htole64(number);

    return put(out, &stored, sizeof(stored));
}

int format_put_bytes(FILE *out, const void *bytes, size_t size)
{
    return format_put_number(out, size) < 0 ? -1 : put(out, bytes, size);
}

int format_put_text(FILE *out, const char *text)
{
    return format_put_bytes(out, text, strlen(text));
}

int format_put_entry(FILE *out, const struct archived *entry)
{
    const struct stat *status = &entry->status;
    const uint64_t numbers[] = {status->st_mode,
                                status->st_uid,
                                status->st_gid,
                                (uint64_t)status->st_mtim.tv_sec,
                                (uint64_t)status->st_mtim.tv_nsec,
                                (uint64_t)status->st_size,
                                status->st_rdev};

    if (format_put_text(out, entry->name) < 0)
        return -1;
    FOR_EACH_IN_ARRAY(number, numbers)
        if (format_put_number(out, *number) < 0)
            return -1;
    if (format_put_text(out, entry->target) < 0)
        return -1;
    FOR_EACH(attribute, entry->attributes)
        if (format_put_text(out, attribute->name) < 0 ||
            format_put_bytes(out, attribute->value, attribute->size) < 0)
            return -1;
    return format_put_text(out, "");
}

static int get(FILE *in, void *bytes, size_t size)
{
    if (size == 0 || fread(bytes, size, 1, in) == 1)
        return 0;
    return ferror(in) ? error_errno("read the archive") : error_new("the archive is cut short");
}

int format_get_number(FILE *in, uint64_t *number)
{
    if (get(in, number, sizeof(*number)) < 0)
        return -1;
    *number = le64toh(*number);
    return 0;
}

int format_get_bytes(FILE *in, void *bytes, size_t capacity, size_t *size)
{
    uint64_t length;

    if (format_get_number(in, &length) < 0)
        return -1;
    if (length > capacity)
        return error_new("the archive is damaged");
    *size = length;
    return get(in, bytes, length);
}

int format_get_text(FILE *in, const char **text)
{
    char bytes[PATH_MAX];
    size_t size;

    if (format_get_bytes(in, bytes, sizeof(bytes), &size) < 0)
        return -1;
    *text = arena_copy(bytes, size);
    return 0;
}

static int get_attributes(FILE *in, struct archived *entry)
{
    static char value[XATTR_SIZE_MAX];

    for (;;) {
        struct attribute attribute;

        if (format_get_text(in, &attribute.name) < 0)
            return -1;
        if (!*attribute.name)
            return 0;
        if (format_get_bytes(in, value, sizeof(value), &attribute.size) < 0)
            return -1;
        attribute.value = arena_copy(value, attribute.size);
        LIST_APPEND(entry->attributes, attribute);
    }
}

int format_get_entry(FILE *in, struct archived *entry)
{
    uint64_t mode, uid, gid, seconds, nanoseconds, size, device;
    uint64_t *const numbers[] = {&mode, &uid, &gid, &seconds, &nanoseconds, &size, &device};

    *entry = (struct archived){0};
    if (format_get_text(in, &entry->name) < 0)
        return -1;
    FOR_EACH_IN_ARRAY(number, numbers)
        if (format_get_number(in, *number) < 0)
            return -1;
    entry->status = (struct stat){.st_mode = (mode_t)mode,
                                  .st_uid = (uid_t)uid,
                                  .st_gid = (gid_t)gid,
                                  .st_mtim = {(time_t)seconds, (long)nanoseconds},
                                  .st_size = (off_t)size,
                                  .st_rdev = device};
    return format_get_text(in, &entry->target) < 0 ? -1 : get_attributes(in, entry);
}

const char *format_child_path(const char *folder, const char *name)
{
    return arena_printf("%s%s%s", folder, *folder ? "/" : "", name);
}

int format_blame(const char *path)
{
    enum { SHOWN = 200 };

    return *path ? error_wrap("%.*s%s", SHOWN, path, strlen(path) > SHOWN ? "..." : "") : -1;
}
