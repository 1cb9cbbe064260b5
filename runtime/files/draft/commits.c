#include "files/draft/commits.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "base/tree.h"
#include "files/draft/worker.h"

enum { SMALL_FILE = 1 << 20, REF_DEPTH_LIMIT = 16, BRANCH_LIMIT = 1000 };

static const char *const copied[] = {"objects/[0-9a-f][0-9a-f]/+([0-9a-f])",
                                     "objects/pack/pack-+([0-9a-f]).@(pack|idx)", "packed-refs"};

static bool is_copied(const char *path)
{
    FOR_EACH_IN_ARRAY(pattern, copied)
        if (fnmatch(*pattern, path, FNM_PATHNAME | FNM_EXTMATCH) == 0)
            return true;
    return text_after(path, "refs/heads/");
}

/* What is no folder or regular file is passed over, as the overlay's marks for deletions are. */
static int copy_tree(int from, int to, const char *path, int depth)
{
    OWNED_FD int folder = changes_open(from, path, O_RDONLY | O_DIRECTORY);
    string_list names;
    struct stat status;

    if (folder < 0) {
        OWNED_FD int file = is_copied(path) ? changes_open_file(from, path, &status) : -1;
        OWNED_FD int copy =
            file < 0 ? -1 : openat(to, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

        return file >= 0 && (copy < 0 || tree_copy_file(file, copy) < 0)
                   ? error_errno("copy .git/%.200s to /tmp", path)
                   : 0;
    }
    if (depth > REF_DEPTH_LIMIT)
        return 0;
    mkdirat(to, path, 0700);
    if (dir_list(folder, ".", &names) < 0)
        return -1;
    FOR_EACH(name, names)
        if (copy_tree(from, to, arena_printf("%s/%s", path, *name), depth + 1) < 0)
            return -1;
    return 0;
}

static const char *read_small(int top, const char *path)
{
    struct stat status;
    OWNED_FD int file = changes_open_file(top, path, &status);
    const char *text = file < 0 ? NULL : file_read_fd(file, SMALL_FILE, NULL);

    return text ? text_trim(text) : NULL;
}

/* A linked worktree's HEAD lies in the common folder, under a name that the host's `.git` gives. */
static const char *read_head(const struct draft *draft, int upper, int host)
{
    const char *link = draft->git_folder ? read_small(draft->host, ".git") : NULL;
    const char *path = link ? arena_printf("worktrees/%s/HEAD", basename(link)) : "HEAD";

    return read_small(upper, path) ?: read_small(upper, "HEAD") ?: read_small(host, path) ?: "";
}

static int make_copy(const struct draft *draft, int upper, int host, struct commits *commits)
{
    const char *shallow = read_small(host, "shallow");
    const char *objects = arena_printf("%s/objects\n", commits->host);
    const char *head = read_head(draft, upper, host);
    const char *format =
        git_output(commits->host, GIT_ARGUMENTS("rev-parse", "--show-object-format"));

    commits->copy = format ? git_make_scratch(format) : NULL;

    OWNED_FD int copy = commits->copy ? open(commits->copy, O_PATH | O_CLOEXEC) : -1;
    if (copy < 0 || copy_tree(upper, copy, "objects", 0) < 0 ||
        copy_tree(upper, copy, "refs/heads", 0) < 0 ||
        copy_tree(upper, copy, "packed-refs", 0) < 0 ||
        file_replace(copy, "objects/info/alternates", objects, strlen(objects), 0600) < 0 ||
        (shallow && file_replace(copy, "shallow", shallow, strlen(shallow), 0600) < 0))
        return -1;
    /* With any other HEAD, git would not take the folder for a repository. */
    if (fnmatch("@(ref: refs/heads/*|+([0-9a-f]))", head, FNM_EXTMATCH) != 0 ||
        (*head != 'r' && strlen(head) < 40))
        return 0;
    return file_replace(copy, "HEAD", head, strlen(head), 0600);
}

/* A branch from an earlier `apply` moves only forward, and only while it is not checked out. */
static bool can_take(const struct commits *commits, const char *branch, const char *tip)
{
    const char *old = git_output(
        commits->host, GIT_ARGUMENTS("for-each-ref", "--format=%(objectname)%(worktreepath)",
                                     arena_printf("refs/heads/%s", branch)));

    return !text_listed(commits->branches, branch) &&
           (text_empty(old) ||
            git_output(commits->copy, GIT_ARGUMENTS("merge-base", "--is-ancestor", old, tip)));
}

/* An id may hold what a branch's name may not, such as "..". */
static const char *branch_for(const char *id, const char *suffix)
{
    char *name = arena_printf("%s%s", id, suffix);

    for (char *at = name; *at; at++)
        *at = *at == '.' || *at == '/' ? '-' : *at;
    return arena_printf("agentsbx/%s", name);
}

static void add_tip(struct commits *commits, const char *tip, const char *name)
{
    const char *unseen =
        text_listed(commits->tips, tip)
            ? ""
            : git_output(commits->host, GIT_ARGUMENTS("rev-list", "-n1", tip, "--not", "--all"));
    const char *branch = name;

    if (unseen && !*unseen)
        return;
    for (int number = 2; !can_take(commits, branch, tip) && !worker_is_orphaned(); number++)
        branch = arena_printf("%s-%d", name, number);
    LIST_APPEND(commits->tips, tip);
    LIST_APPEND(commits->branches, branch);
}

static int find_tips(const struct draft *draft, struct commits *commits)
{
    const char *head =
        git_output(commits->copy, GIT_ARGUMENTS("rev-parse", "--verify", "HEAD^{commit}"));
    const char *branches = git_output(
        commits->copy,
        GIT_ARGUMENTS("for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads"));
    string_list words = text_split(branches ?: "", " \n");

    if (!branches)
        return -1;
    if (head)
        add_tip(commits, head, branch_for(draft->id, ""));
    for (size_t i = 0; i + 1 < words.count; i += 2) {
        if (commits->tips.count == BRANCH_LIMIT || worker_is_orphaned())
            return error_new("it has more than %d new branches", BRANCH_LIMIT);
        add_tip(commits, words.items[i],
                branch_for(draft->id, arena_printf("-%s", words.items[i + 1])));
    }
    return 0;
}

static void note_submodules(int upper, const char *path, int depth, string_list *left)
{
    OWNED_FD int folder = changes_open(upper, path, O_RDONLY | O_DIRECTORY);
    string_list names;

    if (folder < 0 || depth > REF_DEPTH_LIMIT || dir_list(folder, ".", &names) < 0)
        return;
    if (text_listed(names, "objects")) {
        LIST_APPEND(*left, arena_printf(".git/%s", path));
        return;
    }
    FOR_EACH(name, names)
        note_submodules(upper, arena_printf("%s/%s", path, *name), depth + 1, left);
}

int commits_find(const struct draft *draft, struct draft_changes *changes, struct commits *commits)
{
    *commits = (struct commits){.host = worker_git_folder()};

    OWNED_FD int host =
        commits->host ? open(commits->host, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    OWNED_FD int upper =
        changes_open(draft->top, draft->git_folder ? VOLUME_DRAFT_GIT : VOLUME_DRAFT_FILES "/.git",
                     O_RDONLY | O_DIRECTORY);
    OWNED_FD int objects = changes_open(upper, "objects", O_PATH | O_DIRECTORY);

    if (host < 0)
        return 0;
    note_submodules(upper, "modules", 0, &changes->left);
    if (objects >= 0 &&
        (make_copy(draft, upper, host, commits) < 0 || find_tips(draft, commits) < 0))
        return error_wrap("read the commits (to apply only the files, name `.`)");
    return 0;
}

int commits_fetch(const struct commits *commits)
{
    string_list arguments = text_split("-c protocol.version=2 fetch --quiet --atomic --no-tags "
                                       "--no-recurse-submodules --no-write-fetch-head",
                                       " ");

    LIST_APPEND(arguments, commits->copy);
    for (size_t i = 0; i < commits->tips.count; i++)
        LIST_APPEND(arguments, arena_printf("%s:refs/heads/%s", commits->tips.items[i],
                                            commits->branches.items[i]));
    if (commits->tips.count && !git_output(commits->host, arguments.items))
        return error_wrap("fetch the commits (to apply only the files, name `.`)");
    return 0;
}
