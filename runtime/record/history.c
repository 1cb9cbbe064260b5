#include "record/history.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "record/store.h"

/* Version 1 kept all records in this one folder, as TIME.KIND.ID. The time has 16 hexadecimal
 * digits, and the kind is "c" for a container or "e" for an exec. */
#define OLD_FOLDER "records"
enum { KIND_AT = 17, ID_AT = 19, OLD_ID_LIMIT = 236 };

static bool is_old_record(const char *name)
{
    return strlen(name) > ID_AT && strspn(name, "0123456789abcdef") == KIND_AT - 1;
}

static string_list names_in(const char *folder, const char *child)
{
    string_list names = {0};

    dir_list(AT_FDCWD, arena_printf("%s/%s", folder, child), &names);
    return names;
}

/* When the latest sandbox with the id was created, or NULL. */
static const char *latest_created(const char *records, const char *id)
{
    if (!*id || strchr(id, '/') || text_equal(id, ".") || text_equal(id, ".."))
        return NULL;
    string_list times = names_in(records, arena_printf(RECORD_SANDBOXES "/%s", id));
    return times.count ? times.items[times.count - 1] : NULL;
}

/* The id that the prefix means. One that is spelled out wins over longer ones. */
static const char *expand_prefix(const char *records, const char *prefix)
{
    string_list ids = names_in(records, RECORD_SANDBOXES), old = names_in(records, OLD_FOLDER);
    const char *found = NULL, *other = NULL;

    FOR_EACH(name, old) {
        if (!is_old_record(*name))
            continue;
        if (strncmp(*name + ID_AT, prefix, OLD_ID_LIMIT) == 0)
            return prefix;
        LIST_APPEND(ids, *name + ID_AT);
    }
    FOR_EACH(id, ids) {
        if (!*prefix || !text_after(*id, prefix))
            continue;
        found = found ?: *id;
        other = text_equal(found, *id) ? other : *id;
    }
    if (!found)
        error_new("no record of \"%s\" in %s: check the id and --records (level off keeps none)",
                  prefix, records);
    else if (other)
        error_new("\"%s\" could be %s or %s: give more of the id", prefix, found, other);
    return other ? NULL : found;
}

/* Adds the old layout's records since `created`: the sandbox was started before the upgrade. */
static void add_old_records(const char *records, const char *created, struct history *history)
{
    const char *folder = arena_printf("%s/" OLD_FOLDER, records);
    struct stat status;

    /* The folder's time is coarse, hence the spare second. */
    if (stat(folder, &status) < 0 ||
        strcmp(clock_format((status.st_mtime + 2) * SECOND, 9), created) < 0)
        return;
    string_list names = names_in(records, OLD_FOLDER);
    FOR_EACH(name, names) {
        if (!is_old_record(*name) || strncmp(*name + ID_AT, history->id, OLD_ID_LIMIT) != 0 ||
            strcmp(clock_format(strtoll(*name, NULL, 16), 9), created) < 0)
            continue;
        const char *path = arena_printf("%s/%s", folder, *name);
        if ((*name)[KIND_AT] == 'c') {
            history->old_main = path;
            history->old_execs = (string_list){0};
        } else {
            LIST_APPEND(history->old_execs, path);
        }
    }
}

struct history history_of(const char *records, const char *id, const char *created)
{
    return (struct history){.id = id, .folder = record_folder(records, id, created)};
}

int history_find(const char *records, const char *prefix, struct history *history)
{
    if (access(records, R_OK | X_OK) < 0 && errno != ENOENT)
        return error_errno("read the records in %s", records);

    const char *id = latest_created(records, prefix) ? prefix : expand_prefix(records, prefix);
    if (!id)
        return -1;
    const char *created = latest_created(records, id) ?: "0";
    *history = history_of(records, id, created);
    add_old_records(records, created, history);
    return 0;
}

/* With a message that names the command, not its file. */
static struct json *read_one(const char *path, bool wait, const char *command)
{
    struct json *record = path ? record_read(path, wait) : NULL;
    struct error cause = {path ? error_number() : ENOENT, ""};

    if (record || (cause.number != ENOENT && cause.number != EWOULDBLOCK))
        return record;
    snprintf(cause.message, sizeof(cause.message),
             cause.number == ENOENT ? "no record of %s: check the id"
                                    : "%s has not ended, so it has no record yet",
             command);
    error_restore(&cause);
    return NULL;
}

struct json *history_main(const struct history *history, bool wait)
{
    string_list paths = record_main_paths(history->folder);

    return read_one(paths.count ? paths.items[paths.count - 1] : history->old_main, wait,
                    arena_printf("container %s", history->id));
}

struct json *history_exec(const struct history *history, const char *exec_id, bool wait)
{
    return read_one(record_is_exec_id(exec_id) ? record_exec_path(history->folder, exec_id) : NULL,
                    wait, arena_printf("exec \"%.80s\" in container %s", exec_id, history->id));
}

struct json *history_execs(const struct history *history)
{
    string_list paths = history->old_execs, names = names_in(history->folder, RECORD_EXECS);
    struct json *all = json_new(JSON_ARRAY);

    FOR_EACH(name, names)
        if (record_is_exec_id(*name))
            LIST_APPEND(paths, record_exec_path(history->folder, *name));
    FOR_EACH(path, paths) {
        struct json *record = record_read(*path, false);

        if (record)
            json_append(all, record);
        else if (error_number() != EWOULDBLOCK && error_number() != ENOENT)
            log_warning("%s: it is left out", error_message());
    }
    return all;
}
