/* `apply`: chooses the changes, and has a worker write them as the workspace's owner. */
#include "files/draft/apply.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/log.h"
#include "base/safepath.h"
#include "base/text.h"
#include "base/tree.h"
#include "files/draft/commits.h"
#include "files/draft/transaction.h"
#include "files/draft/worker.h"
#include "policy/autorun.h"

/* In the draft's folder. */
#define STAGE "stage"
#define ALL_APPLIED "all-applied"

enum { CONFLICTS_NAMED = 5 };

struct applying {
    const struct draft *draft;
    string_list paths;
    bool force;
    int stage;      /* in the draft's folder, or -1 if it must be in the workspace */
    bool *is_whole; /* shared with the worker: nothing is left to apply */
};

static const char *stage_in_workspace(const struct draft *draft)
{
    return arena_printf(DRAFT_STAGE_PREFIX "%s", draft->token);
}

/* Relative to the workspace, or "" for all of it. */
static const char *relative_path(const struct draft *draft, const char *given)
{
    const char *path = path_clean(path_under(draft->workspace, given));

    if (path_within(path, draft->workspace))
        path += strlen(draft->workspace);
    else if (path_within(path, draft->mount_point))
        path += strlen(draft->mount_point);
    else
        return NULL;
    return path + (*path == '/');
}

static bool is_within(const char *path, const char *folder)
{
    const char *rest = text_after(path, folder);

    return !*folder || (rest && (!*rest || *rest == '/'));
}

enum choice { NOT_NAMED, HELD, CHOSEN };

/* Naming a folder releases what is held in it only if the folder is itself of that kind. */
static enum choice choose(const struct draft_change *change, const char *path)
{
    if (!change->kind || !is_within(change->path, path))
        return NOT_NAMED;
    return !change->held || text_equal(change->path, path) || (*path && autorun_path(path)) ? CHOSEN
                                                                                            : HELD;
}

static int choose_by_path(const struct applying *applying, draft_change_list all, const char *given,
                          enum choice *choices)
{
    const char *path = relative_path(applying->draft, given);
    bool found = false;

    for (size_t i = 0; path && i < all.count; i++) {
        enum choice choice = choose(&all.items[i], path);

        found |= choice != NOT_NAMED;
        choices[i] = choice > choices[i] ? choice : choices[i];
    }
    if (found || (path && !*path))
        return 0;
    return error_new("the draft has no change at %s: name a path as `agentsbx diff %s` does", given,
                     applying->draft->id);
}

/* The folders above a chosen change come along, and what one of them replaces. */
static draft_change_list with_folders(draft_change_list all, enum choice *choices)
{
    draft_change_list chosen = {0};
    const char *next = NULL;

    for (size_t i = all.count; i-- > 0;) {
        struct draft_change *change = &all.items[i];

        if (choices[i] != CHOSEN && next && (i == 0 || is_within(next, change->path))) {
            choices[i] = CHOSEN;
            if (change->kind == 'C' || (change->kind == 'D' && S_ISDIR(change->was)))
                *change = (struct draft_change){
                    .path = change->path, .was = change->was, .now = change->was};
        }
        next = choices[i] == CHOSEN ? change->path : next;
    }
    for (size_t i = 0; i < all.count; i++)
        if (choices[i] == CHOSEN)
            LIST_APPEND(chosen, all.items[i]);
    return chosen;
}

static int check_conflicts(draft_change_list chosen)
{
    string_list paths = {0};
    size_t count = 0;

    FOR_EACH(change, chosen)
        if (change->conflict && count++ < CONFLICTS_NAMED)
            LIST_APPEND(paths, arena_printf("%.120s", change->path));
    if (!count)
        return 0;
    return error_new("the host has changed %s%s since the draft began: name the other paths, or "
                     "overwrite with --force",
                     text_join(paths, ", "),
                     count > paths.count ? arena_printf(" and %zu more", count - paths.count) : "");
}

static int open_stage(const struct applying *applying, struct transaction *transaction)
{
    const struct draft *draft = applying->draft;

    *transaction =
        (struct transaction){draft, applying->stage, .stage_is_outside = applying->stage >= 0};
    if (applying->stage < 0)
        transaction->stage =
            changes_open(draft->host, stage_in_workspace(draft), O_RDONLY | O_DIRECTORY);
    return transaction->stage;
}

static int remove_stage_in_workspace(const struct draft *draft)
{
    struct stat top;

    if (tree_remove(draft->host, stage_in_workspace(draft)) < 0)
        return -1;
    if (fstat(draft->host, &top) == 0)
        changes_note_ours(draft, ".", &top);
    return 0;
}

/* Also after a success, when there is no journal and so nothing to undo. */
static int undo_and_clear(void *context)
{
    const struct applying *applying = context;
    const struct draft *draft = applying->draft;
    struct transaction transaction;
    string_list names;

    if (open_stage(applying, &transaction) < 0)
        return 0;
    if (transaction_undo(&transaction) < 0)
        return error_wrap("undo an `apply` that did not finish");
    if (applying->stage < 0)
        return remove_stage_in_workspace(draft);
    if (dir_list(applying->stage, ".", &names) < 0)
        return -1;
    FOR_EACH(name, names)
        unlinkat(applying->stage, *name, 0);
    return 0;
}

static int write_all(struct applying *applying, int files, draft_change_list chosen,
                     const struct commits *commits)
{
    const struct draft *draft = applying->draft;
    struct transaction transaction;

    if (!chosen.count)
        return commits_fetch(commits);
    if (applying->stage < 0 && mkdirat(draft->host, stage_in_workspace(draft), S_IRWXU) < 0)
        return error_errno("write %s", draft->workspace);

    int result = open_stage(applying, &transaction);
    transaction.changes = chosen;
    if (result >= 0)
        result = transaction_write(&transaction, files) ?: commits_fetch(commits)
                                                        ?: transaction_commit(&transaction);

    struct error cause = error_save();
    if (undo_and_clear(applying) < 0)
        return -1;
    error_restore(&cause);
    return result;
}

static void report(const struct applying *applying, const struct draft_changes *changes,
                   const enum choice *choices, const struct commits *commits)
{
    const char *id = applying->draft->id, *last_held = NULL;

    *applying->is_whole = !changes->left.count;
    for (size_t i = 0; i < changes->list.count; i++) {
        const struct draft_change *change = &changes->list.items[i];

        if (change->kind && choices[i] == CHOSEN)
            printf("%c %s\n", change->kind, text_printable(change->path));
        else if (change->kind)
            *applying->is_whole = false;
        if (choices[i] == HELD && !(last_held && is_within(change->path, last_held))) {
            log_warning("%s is held back, since %s: read it, then name it to `agentsbx apply %s`",
                        change->path, change->held, id);
            last_held = change->path;
        }
    }
    FOR_EACH(path, changes->left)
        log_warning("%s stays in the draft, since no git repository is copied: `git bundle` in the "
                    "sandbox makes a file of it",
                    *path);
    FOR_EACH(branch, commits->branches)
        printf("commits are on the branch %s\n", text_printable(*branch));
}

static int apply_as_owner(void *context)
{
    struct applying *applying = context;
    struct draft_changes changes;
    struct commits commits = {0};

    if (changes_find(applying->draft, &changes) < 0)
        return -1;

    enum choice *choices = arena_array(changes.list.count, sizeof(*choices));
    string_list paths = applying->paths.count ? applying->paths : text_split(".", " ");
    FOR_EACH(path, paths)
        if (choose_by_path(applying, changes.list, *path, choices) < 0)
            return -1;

    draft_change_list chosen = with_folders(changes.list, choices);
    if ((!applying->force && check_conflicts(chosen) < 0) ||
        (!applying->paths.count && commits_find(applying->draft, &changes, &commits) < 0) ||
        write_all(applying, changes.files, chosen, &commits) < 0)
        return -1;
    report(applying, &changes, choices, &commits);
    return 0;
}

int apply_recover(const struct draft *draft)
{
    OWNED_FD int stage = openat(draft->dir, STAGE, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (stage < 0 && faccessat(draft->host, stage_in_workspace(draft), F_OK, 0) < 0)
        return 0;
    if (stage >= 0 && unlinkat(draft->dir, STAGE, AT_REMOVEDIR) == 0)
        return 0;
    if (worker_run(draft, WORKER_OWNER, undo_and_clear, &(struct applying){draft, .stage = stage}) <
        0)
        return -1;
    return tree_remove(draft->dir, STAGE);
}

static uint64_t mount_of(int folder)
{
    struct statx status = {0};

    statx(folder, "", AT_EMPTY_PATH, STATX_MNT_ID, &status);
    return status.stx_mnt_id;
}

/* A rename cannot leave its mount. Where it can, the stage stays out of the user's sight. */
static int make_stage(const struct draft *draft, int *stage)
{
    if (mount_of(draft->dir) != mount_of(draft->host))
        return 0;
    *stage = dir_make(draft->dir, STAGE, S_IRWXU);
    if (*stage >= 0 && geteuid() == 0 && fchown(*stage, draft->owner, draft->group) < 0)
        return error_errno("make %s/" STAGE, draft->path);
    return *stage < 0 ? -1 : 0;
}

static bool *shared_flag(void)
{
    void *page =
        mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    return page == MAP_FAILED ? arena_alloc(sizeof(bool)) : page;
}

static int find_nothing_left(void *context)
{
    const struct draft *draft = context;
    struct draft_changes changes;
    struct commits commits;

    if (changes_find(draft, &changes) < 0 || commits_find(draft, &changes, &commits) < 0)
        return -1;
    return changes.list.count > 1 || changes.left.count || commits.tips.count ? -1 : 0;
}

static bool remove_if_empty(const struct draft *draft)
{
    return !draft_in_use(draft) &&
           worker_run(draft, WORKER_OWNER, find_nothing_left, (void *)draft) == 0 &&
           draft_remove(draft->id) == 0;
}

bool apply_remove_if_spent(struct draft *draft)
{
    return faccessat(draft->dir, ALL_APPLIED, F_OK, 0) == 0 && draft_open_workspace(draft) == 0 &&
           apply_recover(draft) == 0 && draft_mount(draft) == 0 && remove_if_empty(draft);
}

int draft_apply(const char *id, string_list paths, bool force)
{
    OWNED_DRAFT struct draft draft;
    OWNED_FD int stage = -1;

    if (draft_open(id, &draft) < 0 || draft_open_workspace(&draft) < 0 ||
        apply_recover(&draft) < 0 || draft_mount(&draft) < 0 || make_stage(&draft, &stage) < 0)
        return -1;

    struct applying applying = {&draft, paths, force, stage, shared_flag()};
    bool in_use = draft_in_use(&draft);
    int result = worker_run(&draft, WORKER_OWNER, apply_as_owner, &applying);
    struct error cause = error_save();

    /* The worker may have been killed. */
    if (apply_recover(&draft) < 0)
        return -1;
    error_restore(&cause);
    if (result < 0)
        return error_wrap("nothing was applied");
    if (!*applying.is_whole)
        return 0;
    if (in_use)
        return file_replace(draft.dir, ALL_APPLIED, "", 0, 0600);
    if (!paths.count)
        return draft_remove(id);
    /* Its commits may be left. */
    remove_if_empty(&draft);
    return 0;
}
