/* `diff` of a draft. Git writes the patch: it gets the old and the new files as two commits of a
 * temporary repository, and never sees the draft or the workspace. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/text.h"
#include "files/draft/apply.h"
#include "files/draft/worker.h"

struct listing {
    struct draft *draft;
    enum draft_format format;
};

static int put(int out, const char *text)
{
    return fd_write_all(out, text, strlen(text)) < 0 ? error_errno("write to git") : 0;
}

static const char *quoted(const char *path)
{
    char *text = arena_alloc(4 * strlen(path) + 1), *end = text;

    for (; *path; path++)
        end += sprintf(end, "\\%03o", (unsigned char)*path);
    return text;
}

static int put_link(int out, const char *path, const char *target)
{
    return put(out, arena_printf("M 120000 inline \"%s\"\ndata %zu\n%s\n", quoted(path),
                                 strlen(target), target));
}

static int put_host_link(int out, int host, const char *path)
{
    OWNED_FD int link = changes_open(host, path, O_PATH | O_NOFOLLOW);
    char target[PATH_MAX] = "";

    if (link < 0 || readlinkat(link, "", target, sizeof(target) - 1) < 0)
        return error_errno("read %.200s", path);
    return put_link(out, path, target);
}

static int put_file(int out, int top, const char *path)
{
    struct stat status;
    OWNED_FD int file = changes_open_file(top, path, &status);

    if (file < 0 || put(out, arena_printf("M %s inline \"%s\"\ndata %jd\n",
                                          status.st_mode & S_IXUSR ? "755" : "644", quoted(path),
                                          (intmax_t)status.st_size)) < 0)
        return -1;
    for (off_t at = 0; at < status.st_size;)
        if (worker_is_orphaned() || sendfile(out, file, &at, (size_t)(status.st_size - at)) <= 0)
            return error_new("%.200s changed while it was read: try again", path);
    return 0;
}

static int put_commit(int out, const struct draft *draft, const struct draft_changes *changes,
                      bool is_new)
{
    int result = put(out, arena_printf("commit refs/heads/%s\ncommitter <> 0 +0000\ndata 0\n",
                                       is_new ? "new" : "old"));

    FOR_EACH(change, changes->list) {
        struct arena_block *mark = arena_mark();
        mode_t mode = is_new ? change->now : change->was;

        if (result == 0 && S_ISREG(mode))
            result = put_file(out, is_new ? changes->files : draft->host, change->path);
        else if (result == 0 && S_ISLNK(mode))
            result = is_new ? put_link(out, change->path, change->target)
                            : put_host_link(out, draft->host, change->path);
        arena_release(mark);
    }
    return result;
}

static int import(const char *repository, const struct draft *draft,
                  const struct draft_changes *changes)
{
    struct git git;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno("make a pipe");

    OWNED_FD int in = ends[0];
    OWNED_FD int out = ends[1];
    if (git_start(&git, repository,
                  GIT_ARGUMENTS("-c", "core.fsync=none", "-c", "fastimport.unpackLimit=0",
                                "fast-import", "--quiet", "--depth=0"),
                  in, -1) < 0)
        return -1;
    fd_close(&in);

    int result = put_commit(out, draft, changes, false) ?: put_commit(out, draft, changes, true);
    struct error cause = error_save();
    fd_close(&out);
    if (git_finish(&git) < 0 && (result == 0 || cause.number == EPIPE))
        return -1;
    error_restore(&cause);
    return result;
}

/* On a terminal, a workload's control characters could hide lines from whoever reviews them. */
static int print_visibly(const char *patch)
{
    if (!patch)
        return -1;
    for (const char *at = patch; *at;) {
        size_t length = strcspn(at, "\n\t");

        fputs(text_printable(arena_copy(at, length)), stdout);
        putchar(at[length] ?: '\n');
        at += length + (at[length] != 0);
    }
    return 0;
}

static int print_patch(const struct draft *draft, const struct draft_changes *changes)
{
    const char *const *arguments =
        GIT_ARGUMENTS("diff-tree", "--patch", "--binary", "--find-renames", "old", "new");
    const char *repository = git_make_scratch("sha1");
    struct git git;

    if (!repository || import(repository, draft, changes) < 0)
        return -1;
    if (isatty(STDOUT_FILENO))
        return print_visibly(git_output(repository, arguments));
    return git_start(&git, repository, arguments, -1, STDOUT_FILENO) < 0 ? -1 : git_finish(&git);
}

static void print_json(draft_change_list changes)
{
    struct json *all = json_new(JSON_ARRAY);

    FOR_EACH(change, changes) {
        if (!change->kind)
            continue;

        struct json *item = json_append(all, json_new(JSON_OBJECT));
        json_set(item, "kind", json_string(arena_copy(&change->kind, 1)));
        json_set(item, "path", json_string(change->path));
        if (change->held)
            json_set(item, "held", json_string(change->held));
        if (change->conflict)
            json_set(item, "conflict", json_bool(true));
    }
    fputs(json_format(all, false), stdout);
}

static int print(void *context)
{
    const struct listing *listing = context;
    struct draft_changes changes;

    if (changes_find(listing->draft, &changes) < 0)
        return -1;
    /* The reader may be a pager. */
    flock(listing->draft->applied, LOCK_UN);
    if (listing->format == DRAFT_PATCH)
        return print_patch(listing->draft, &changes);
    if (listing->format == DRAFT_JSON) {
        print_json(changes.list);
        return 0;
    }
    FOR_EACH(change, changes.list)
        if (change->kind)
            printf("%c %s\n", change->kind, text_printable(change->path));
    return 0;
}

int draft_diff(const char *id, enum draft_format format)
{
    OWNED_DRAFT struct draft draft;

    if (draft_open(id, &draft) < 0 || draft_open_workspace(&draft) < 0 ||
        apply_recover(&draft) < 0 || draft_mount(&draft) < 0)
        return -1;
    return worker_run(&draft, WORKER_NOBODY, print, &(struct listing){&draft, format});
}
