#include "record/prune.h"

#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "record/store.h"
#include "record/upkeep.h"

enum { BLOCK = 4096, PRUNE_EVERY_BYTES = 8 << 20 };

static const struct prune_limits usual_limits = {10000, 128 << 20, 1 << 30};

/* A file, or a sandbox's folder. */
struct item {
    const char *path;
    uint64_t bytes;
    int64_t changed;
};

typedef LIST(struct item) item_list;

static int newest_first(const void *left, const void *right)
{
    const struct item *a = left, *b = right;

    return (a->changed < b->changed) - (a->changed > b->changed) ?: strcmp(b->path, a->path);
}

static void sort(item_list items)
{
    if (items.count)
        qsort(items.items, items.count, sizeof(*items.items), newest_first);
}

/* Adds the files below the folder to the list, and returns their sum. */
static struct item measure(const char *folder, item_list *files)
{
    struct item sum = {folder, BLOCK, 0};
    string_list names = {0};

    dir_list(AT_FDCWD, folder, &names);
    FOR_EACH(name, names) {
        struct item item = {.path = arena_printf("%s/%s", folder, *name)};
        struct stat status;

        if (lstat(item.path, &status) < 0)
            continue;
        if (S_ISDIR(status.st_mode))
            item = measure(item.path, files);
        item.changed = MAX(item.changed, status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec);
        if (S_ISREG(status.st_mode)) {
            item.bytes = MAX((uint64_t)status.st_blocks * 512, BLOCK);
            LIST_APPEND(*files, item);
        }
        sum.bytes += item.bytes;
        sum.changed = MAX(sum.changed, item.changed);
    }
    return sum;
}

static bool is_being_written(const char *path)
{
    OWNED_FD int file = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    /* A log's writers share their lock. On a record, LOCK_EX would look like a running command. */
    int kind = text_ends_with(path, RECORD_LOG_SUFFIX) ? LOCK_EX : LOCK_SH;

    return file >= 0 && flock(file, kind | LOCK_NB) < 0;
}

static const char *main_record(const char *folder)
{
    string_list paths = record_main_paths(folder);

    return paths.count ? paths.items[paths.count - 1] : "";
}

static bool still_exists(const char *folder)
{
    const char *state =
        file_read(AT_FDCWD, arena_printf("%s/" RECORD_STATE_LINK, folder), JSON_SIZE_LIMIT, NULL);

    return (state && strstr(state, basename(folder))) || is_being_written(main_record(folder));
}

static void trim(const char *folder, uint64_t share)
{
    const char *spared = main_record(folder);
    uint64_t in_records = 0, in_logs = 0;
    item_list files = {0};

    measure(folder, &files);
    sort(files);
    FOR_EACH(file, files) {
        uint64_t *used = text_ends_with(file->path, RECORD_LOG_SUFFIX) ? &in_logs : &in_records;

        *used += file->bytes;
        if (*used > share / 2 && !text_equal(file->path, spared) && !is_being_written(file->path))
            unlink(file->path);
    }
}

static item_list measure_sandboxes(const char *root)
{
    item_list sandboxes = {0};
    string_list ids = {0};

    dir_list(AT_FDCWD, root, &ids);
    FOR_EACH(id, ids) {
        string_list times = {0};

        dir_list(AT_FDCWD, arena_printf("%s/%s", root, *id), &times);
        FOR_EACH(created, times) {
            const char *folder = arena_printf("%s/%s/%s", root, *id, *created);
            struct arena_block *mark = arena_mark();
            struct item sandbox = measure(folder, &(item_list){0});

            arena_release(mark);
            /* An empty one is being made. */
            if (sandbox.changed)
                LIST_APPEND(sandboxes, sandbox);
        }
        if (times.count == 0)
            rmdir(arena_printf("%s/%s", root, *id));
    }
    sort(sandboxes);
    return sandboxes;
}

void prune_records(const char *records, const struct prune_limits *limits)
{
    const char *root = arena_printf("%s/" RECORD_SANDBOXES, records);
    OWNED_FD int lock = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    item_list kept = {0};
    size_list sizes = {0};

    if (flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return;
    item_list sandboxes = measure_sandboxes(root);
    FOR_EACH(sandbox, sandboxes) {
        if (kept.count >= limits->sandboxes && !still_exists(sandbox->path)) {
            dir_remove(AT_FDCWD, sandbox->path);
            rmdir(arena_copy(sandbox->path, (size_t)(basename(sandbox->path) - sandbox->path)));
            continue;
        }
        LIST_APPEND(kept, *sandbox);
        LIST_APPEND(sizes, MIN(sandbox->bytes, limits->sandbox_bytes));
    }

    uint64_t share = upkeep_fair_share(sizes, limits->total_bytes);
    FOR_EACH(sandbox, kept)
        if (sandbox->bytes > MIN(share, limits->sandbox_bytes / 2))
            trim(sandbox->path, MIN(share, limits->sandbox_bytes));
}

static void prune_as_usual(const char *records)
{
    prune_records(records, &usual_limits);
}

void prune_after(const char *records, uint64_t bytes)
{
    /* By chance, since writers share no counter. */
    if (arc4random_uniform(PRUNE_EVERY_BYTES) < bytes + BLOCK)
        upkeep_start(prune_as_usual, records, -1);
}
