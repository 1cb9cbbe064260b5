#include "files/draft/transaction.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "base/tree.h"
#include "files/draft/worker.h"

#define JOURNAL "journal"

/* Up to here each file is flushed, and beyond it the whole file system once. */
enum { FEW_CHANGES = 64 };

/* One change, and where it takes place. */
struct step {
    const struct transaction *transaction;
    struct draft_change *change;
    int folder; /* the host's, or -1 if that is not there */
    const char *name;
    const char *staged, *saved; /* the names of the new and the old file in the stage */
    struct stat found;          /* what the host has now, or zeroes */
};

enum order { FORWARD, BACKWARD };

static int each_change(const struct transaction *transaction, enum order order,
                       int (*act)(const struct step *))
{
    size_t count = transaction->changes.count;

    for (size_t i = 0; i < count; i++) {
        struct arena_block *mark = arena_mark();
        size_t at = order == FORWARD ? i : count - 1 - i;
        struct draft_change *change = &transaction->changes.items[at];
        OWNED_FD int folder = changes_open(
            transaction->draft->host, dirname(arena_strdup(change->path)), O_PATH | O_DIRECTORY);
        struct step step = {transaction,
                            change,
                            folder,
                            basename(arena_strdup(change->path)),
                            arena_printf("%zu.new", at),
                            .saved = arena_printf("%zu.old", at)};

        fstatat(folder, step.name, &step.found, AT_SYMLINK_NOFOLLOW);
        if (act(&step) < 0)
            return error_wrap("%.200s", change->path);
        arena_release(mark);
    }
    return 0;
}

static bool is_few(const struct transaction *transaction)
{
    return transaction->changes.count <= FEW_CHANGES;
}

static int flush(const struct transaction *transaction)
{
    return (is_few(transaction) ? fsync : syncfs)(transaction->stage) < 0 ? error_errno("write")
                                                                          : 0;
}

/* One that is born in the workspace gets its group, default ACL and security label. */
static int stage_file(const struct transaction *transaction, int files,
                      const struct draft_change *change, const char *name)
{
    struct stat status;
    OWNED_FD int from = changes_open_file(files, change->path, &status);

    if (from < 0)
        return -1;

    OWNED_FD int to =
        transaction->stage_is_outside
            ? openat(transaction->draft->host, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600)
            : openat(transaction->stage, name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    if (to < 0 || tree_copy_file(from, to) < 0 || fchmod(to, change->now & ACCESSPERMS) < 0 ||
        futimens(to, (struct timespec[]){status.st_atim, status.st_mtim}) < 0 ||
        (transaction->stage_is_outside &&
         linkat(AT_FDCWD, fd_path(to, NULL), transaction->stage, name, AT_SYMLINK_FOLLOW) < 0) ||
        (is_few(transaction) && fsync(to) < 0))
        return error_errno("write");
    return 0;
}

static int stage_change(const struct transaction *transaction, int files, size_t at)
{
    struct draft_change *change = &transaction->changes.items[at];
    const char *name = arena_printf("%zu.new", at);
    struct stat status;

    if (!change->now || S_ISDIR(change->now))
        return 0;
    if (!change->target && stage_file(transaction, files, change, name) < 0)
        return -1;
    if ((change->target && symlinkat(change->target, transaction->stage, name) < 0) ||
        fstatat(transaction->stage, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return error_errno("write");
    change->new_stamp = changes_stamp(&status);
    return 0;
}

/* It gets its name once it is whole. */
static int write_journal(const struct transaction *transaction)
{
    OWNED_FD int file =
        openat(transaction->stage, JOURNAL ".next", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    FOR_EACH(change, transaction->changes)
        if (dprintf(file, "%d %u %u %d %" PRIu64 " %" PRIu64 " %s%c", change->kind, change->was,
                    change->now, change->conflict, change->old_stamp, change->new_stamp,
                    change->path, 0) < 0)
            return error_errno("write the journal");
    if (fsync(file) < 0 ||
        renameat(transaction->stage, JOURNAL ".next", transaction->stage, JOURNAL) < 0)
        return error_errno("write the journal");
    return flush(transaction);
}

static uint64_t next_number(const char **at)
{
    uint64_t number = strtoull(*at, (char **)at, 10);

    *at += **at == ' ';
    return number;
}

static int read_journal(struct transaction *transaction)
{
    size_t size;
    const char *journal = file_read(transaction->stage, JOURNAL, INT_MAX, &size);

    transaction->changes = (draft_change_list){0};
    if (!journal)
        return error_number() == ENOENT ? 0 : -1;
    for (const char *at = journal; at < journal + size; at += strlen(at) + 1) {
        struct draft_change change = {.kind = (char)next_number(&at)};

        change.was = (mode_t)next_number(&at);
        change.now = (mode_t)next_number(&at);
        change.conflict = next_number(&at);
        change.old_stamp = next_number(&at);
        change.new_stamp = next_number(&at);
        change.path = at;
        LIST_APPEND(transaction->changes, change);
    }
    return 0;
}

static int set_folder_mode(const struct step *step, mode_t mode)
{
    if (!S_ISDIR(step->found.st_mode) || !((step->found.st_mode ^ mode) & ALLPERMS))
        return 0;

    OWNED_FD int folder = changes_open(step->folder, step->name, O_RDONLY | O_DIRECTORY);
    return folder < 0 || fchmod(folder, mode & ALLPERMS) < 0 ? error_errno("set its mode") : 0;
}

/* The sandbox may have made a read-only folder writable for a while, and so may its owner. */
static int unlock_folder(const struct step *step)
{
    return step->found.st_uid == geteuid() ? set_folder_mode(step, step->found.st_mode | S_IRWXU)
                                           : 0;
}

/* NFS has no RENAME_NOREPLACE, but link refuses to replace too. */
static int move_in(const struct step *step, const char *name)
{
    int stage = step->transaction->stage;

    if (renameat2(stage, name, step->folder, step->name, RENAME_NOREPLACE) == 0)
        return 0;
    return errno == EINVAL ? linkat(stage, name, step->folder, step->name, 0) : -1;
}

static int move_out(const struct step *step)
{
    if (changes_stamp(&step->found) != step->change->old_stamp)
        return error_new("it changed meanwhile: try again");
    return renameat(step->folder, step->name, step->transaction->stage, step->saved) < 0
               ? error_errno("remove")
               : 0;
}

/* A folder stays if it holds what is never deleted, such as a `.git`. */
static int remove_old(const struct step *step)
{
    if (step->change->kind != 'D')
        return 0;
    if (!S_ISDIR(step->change->was))
        return move_out(step);
    if (unlinkat(step->folder, step->name, AT_REMOVEDIR) < 0 && errno != ENOTEMPTY)
        return error_errno("remove");
    return 0;
}

static int place_new(const struct step *step)
{
    const struct draft_change *change = step->change;

    if (worker_is_orphaned())
        return error_new("interrupted");
    if (S_ISDIR(change->now))
        return change->kind == 'A' && mkdirat(step->folder, step->name, S_IRWXU) < 0
                   ? error_errno("create")
                   : 0;
    if (!change->now)
        return 0;
    if (change->kind == 'C' && move_out(step) < 0)
        return -1;
    return move_in(step, step->staged) < 0 ? error_errno("create") : 0;
}

/* A new folder keeps the set-group-id bit that it has inherited on the host. */
static int finish_folder(const struct step *step)
{
    const struct draft_change *change = step->change;

    if (!S_ISDIR(step->found.st_mode) || !S_ISDIR(change->now ?: change->was))
        return 0;
    if (set_folder_mode(step, (change->now ?: change->was) | (step->found.st_mode & S_ISGID)) < 0)
        return -1;

    OWNED_FD int folder = changes_open(step->folder, step->name, O_RDONLY | O_DIRECTORY);
    return is_few(step->transaction) && fsync(folder) < 0 ? error_errno("write") : 0;
}

int transaction_write(struct transaction *transaction, int files)
{
    for (size_t at = 0; at < transaction->changes.count; at++) {
        struct arena_block *mark = arena_mark();

        if (worker_is_orphaned())
            return error_new("interrupted");
        if (stage_change(transaction, files, at) < 0)
            return error_wrap("%.200s", transaction->changes.items[at].path);
        arena_release(mark);
    }
    if (write_journal(transaction) < 0 || each_change(transaction, FORWARD, unlock_folder) < 0 ||
        each_change(transaction, BACKWARD, remove_old) < 0 ||
        each_change(transaction, FORWARD, place_new) < 0 ||
        each_change(transaction, BACKWARD, finish_folder) < 0 || flush(transaction) < 0)
        return -1;
    return worker_is_orphaned() ? error_new("interrupted") : 0;
}

static int note_applied(const struct step *step)
{
    if (S_ISDIR(step->found.st_mode) || changes_stamp(&step->found) == step->change->new_stamp)
        changes_note_ours(step->transaction->draft, step->change->path, &step->found);
    return 0;
}

static int remove_journal(const struct transaction *transaction)
{
    if (unlinkat(transaction->stage, JOURNAL, 0) < 0 || fsync(transaction->stage) < 0)
        return error_errno("remove the journal");
    return 0;
}

int transaction_commit(const struct transaction *transaction)
{
    return remove_journal(transaction) < 0 ? -1 : each_change(transaction, FORWARD, note_applied);
}

/* Each step of the undoing looks at what is there, since it may follow any other or itself. What
 * someone has edited since stays. */

static int remove_new(const struct step *step)
{
    const struct draft_change *change = step->change;

    if (S_ISDIR(change->now) && change->kind == 'A')
        unlinkat(step->folder, step->name, AT_REMOVEDIR);
    else if (change->new_stamp && changes_stamp(&step->found) == change->new_stamp &&
             unlinkat(step->folder, step->name, 0) < 0)
        return error_errno("remove");
    return 0;
}

static int restore_old(const struct step *step)
{
    const struct draft_change *change = step->change;

    if (!change->was || !change->kind || step->found.st_mode)
        return 0;
    if ((S_ISDIR(change->was) ? mkdirat(step->folder, step->name, S_IRWXU)
                              : move_in(step, step->saved)) < 0 &&
        errno != ENOENT)
        return error_errno("restore");
    return 0;
}

static int restore_mode(const struct step *step)
{
    return S_ISDIR(step->change->was) ? set_folder_mode(step, step->change->was) : 0;
}

static int note_restored(const struct step *step)
{
    if (step->change->was && !step->change->conflict &&
        (S_ISDIR(step->found.st_mode) || changes_stamp(&step->found) == step->change->old_stamp))
        changes_note_ours(step->transaction->draft, step->change->path, &step->found);
    return 0;
}

int transaction_undo(struct transaction *transaction)
{
    if (read_journal(transaction) < 0)
        return -1;
    if (!transaction->changes.count)
        return 0;
    if (each_change(transaction, FORWARD, unlock_folder) < 0 ||
        each_change(transaction, BACKWARD, remove_new) < 0 ||
        each_change(transaction, FORWARD, restore_old) < 0 ||
        each_change(transaction, BACKWARD, restore_mode) < 0 ||
        each_change(transaction, FORWARD, note_restored) < 0)
        return -1;
    return syncfs(transaction->stage) < 0 ? error_errno("write") : remove_journal(transaction);
}
