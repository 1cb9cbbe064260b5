#include "record/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

/* A name is TIME.KIND.ID, where the time has 16 hexadecimal digits. */
enum { KIND_AT = 17, ID_AT = 19, ID_LENGTH_LIMIT = 236 };
enum { KIND_CONTAINER = 'c', KIND_EXEC = 'e' };
enum { PRUNE_ONE_IN = 256, FILE_SIZE_LIMIT = 4 << 20 };

static const char *folder_of(const char *records)
{
    return arena_printf("%s/records", records);
}

static bool is_record(const char *name, char kind)
{
    return strlen(name) > ID_AT && strspn(name, "0123456789abcdef") == KIND_AT - 1 &&
           name[KIND_AT] == kind;
}

static bool is_running(int file)
{
    return flock(file, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

static int append(int file, const struct json *record)
{
    const char *line = json_format(record, false);

    return fd_write_all(file, line, strlen(line));
}

void record_prune(const char *records, size_t kept)
{
    OWNED_FD int folder = open(folder_of(records), O_PATH | O_DIRECTORY | O_CLOEXEC);
    string_list names = {0};

    dir_list(folder, ".", &names);
    for (size_t i = 0; i + kept < names.count; i++) {
        const char *name = names.items[i];

        if (!is_record(name, KIND_CONTAINER) && !is_record(name, KIND_EXEC))
            continue;
        OWNED_FD int file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (file >= 0 && !is_running(file))
            unlinkat(folder, name, 0);
    }
}

/* In a process of its own: the listing would stay in the caller's heap, and hold up its start. */
static void prune_aside(const char *records)
{
    pid_t parent = fork();

    if (parent > 0)
        process_reap(parent, &(int){0});
    if (parent != 0)
        return;
    if (fork() == 0 && fd_close_others(0, NULL, 0) == 0)
        record_prune(records, RECORD_COUNT_LIMIT);
    _exit(0);
}

int record_begin(const char *records, const char *id, bool exec, const struct json *if_lost)
{
    OWNED_FD int folder = dir_make(AT_FDCWD, folder_of(records), 0700);
    const char *name = arena_printf("%016" PRIx64 ".%c.%.*s", (uint64_t)clock_wall(),
                                    exec ? KIND_EXEC : KIND_CONTAINER, ID_LENGTH_LIMIT, id);

    if (folder < 0)
        return -1;
    if (arc4random_uniform(PRUNE_ONE_IN) == 0)
        prune_aside(records);
    OWNED_FD int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0 && flock(file, LOCK_EX) == 0 && append(file, if_lost) == 0)
        return fd_take(&file);
    error_errno("write in %s", folder_of(records));
    if (file >= 0)
        unlinkat(folder, name, 0);
    return -1;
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

    fd_close(file);
    return result;
}

/* Its last whole line. NULL, with `unfinished` set, while the command runs. */
static struct json *read_record(const char *records, const char *name, bool *unfinished)
{
    const char *path = arena_printf("%s/%s", folder_of(records), name);
    OWNED_FD int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool running = is_running(file);
    char *text = file < 0 ? NULL : file_read_fd(file, FILE_SIZE_LIMIT, NULL);

    if (!text) {
        error_errno("read %s", path);
        return NULL;
    }
    char *first_end = strchr(text, '\n'), *last_end = strrchr(text, '\n');
    if (first_end == last_end && running) {
        *unfinished = true;
        error_record(0, "container %s has not ended, so it has no record yet", name + ID_AT);
        return NULL;
    }
    const char *line = first_end == last_end ? text : first_end + 1;
    struct json *record = json_parse(line, last_end ? (size_t)(last_end - line) : 0, false);
    if (!record)
        error_prefix("%s", path);
    return record;
}

/* The id that the prefix means. One that is spelled out wins over longer ones. */
static const char *find_id(string_list names, const char *records, const char *prefix)
{
    const char *found = NULL, *other = NULL;

    prefix = arena_printf("%.*s", ID_LENGTH_LIMIT, prefix);
    FOR_EACH(name, names) {
        if (!is_record(*name, KIND_CONTAINER) || !*prefix || !text_after(*name + ID_AT, prefix))
            continue;
        if (text_equal(*name + ID_AT, prefix))
            return prefix;
        found = found ?: *name + ID_AT;
        other = text_equal(found, *name + ID_AT) ? other : *name + ID_AT;
    }
    if (!found)
        error_record(0,
                     "no record of \"%s\" in %s: check the id and --records (level off keeps none)",
                     prefix, records);
    else if (other)
        error_record(0, "\"%s\" could be %s or %s: give more of the id", prefix, found, other);
    return other ? NULL : found;
}

/* The container's file, and then those of its execs. */
static int find_files(const char *records, const char *prefix, string_list *files)
{
    string_list names = {0};

    if (dir_list(AT_FDCWD, folder_of(records), &names) < 0 && error_number() != ENOENT)
        return -1;
    const char *id = find_id(names, records, prefix);
    if (!id)
        return -1;
    *files = (string_list){0};
    FOR_EACH(name, names) {
        bool container = is_record(*name, KIND_CONTAINER);

        if ((!container && !is_record(*name, KIND_EXEC)) || !text_equal(*name + ID_AT, id))
            continue;
        if (container)
            *files = (string_list){0};
        LIST_APPEND(*files, *name);
    }
    return files->count ? 0 : -1;
}

struct json *record_of_container(const char *records, const char *prefix)
{
    string_list files;

    if (find_files(records, prefix, &files) < 0)
        return NULL;
    return read_record(records, files.items[0], &(bool){false});
}

struct json *record_of_execs(const char *records, const char *prefix)
{
    struct json *all = json_new(JSON_ARRAY);
    string_list files;

    if (find_files(records, prefix, &files) < 0)
        return NULL;
    for (size_t i = 1; i < files.count; i++) {
        bool unfinished = false;
        struct json *record = read_record(records, files.items[i], &unfinished);

        if (record)
            json_append(all, record);
        else if (!unfinished && error_number() != ENOENT)
            return NULL;
    }
    return all;
}
