#include "template/image/staging.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "base/safepath.h"
#include "base/text.h"
#include "container/lifecycle.h"

/* A staging folder's name is this and its sandbox's id. */
#define HIDDEN ".@"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

enum { DEEPEST_RECURSION = 32 };

static const char *random_name(const char *prefix)
{
    return arena_printf("%s-%08x%08x", prefix, arc4random(), arc4random());
}

/* An image's folders may lock their owner out, and nest deeper than we have descriptors. What lies
 * too deep moves up to `top`, for the caller's next pass. */
static int remove_entry(int top, int parent, const char *name, int depth)
{
    string_list names;

    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return 0;
    if (errno != EISDIR || fchmodat(parent, name, S_IRWXU, 0) < 0)
        return error_errno("remove %s", name);
    if (depth == DEEPEST_RECURSION)
        return renameat(parent, name, top, random_name("deep")) < 0 ? error_errno("move %s", name)
                                                                    : 0;

    OWNED_FD int folder = openat(parent, name, FOLDER_FLAGS);
    if (folder < 0 || dir_list(folder, ".", &names) < 0)
        return error_errno("remove %s", name);
    FOR_EACH(child, names)
        if (remove_entry(top, folder, *child, depth + 1) < 0)
            return -1;
    return unlinkat(parent, name, AT_REMOVEDIR) < 0 ? error_errno("remove %s", name) : 0;
}

int staging_remove(const struct staging *staging, const char *path)
{
    return remove_entry(staging->folder, staging->folder, path, 0);
}

static int discard(const struct staging *staging)
{
    string_list names;

    if (container_delete(staging->runtime, staging->sandbox, true) < 0)
        return -1;
    do {
        if (dir_list(staging->folder, ".", &names) < 0)
            return -1;
        FOR_EACH(name, names)
            if (staging_remove(staging, *name) < 0)
                return -1;
    } while (names.count);
    return rmdir(staging->path) < 0 && errno != ENOENT ? error_errno("remove it") : 0;
}

static void discard_or_warn(const struct staging *staging)
{
    if (discard(staging) < 0)
        log_warning("%s is left behind: %s", staging->path, error_message());
}

static int sweep(const struct runtime *runtime, const char *store)
{
    string_list names;

    if (dir_list(AT_FDCWD, store, &names) < 0)
        return -1;
    FOR_EACH(name, names) {
        const char *path = path_under(store, *name), *sandbox = text_after(*name, HIDDEN);
        OWNED_FD int folder = sandbox ? open(path, FOLDER_FLAGS) : -1;

        if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) == 0)
            discard_or_warn(&(struct staging){runtime, path, sandbox, .folder = folder});
    }
    return 0;
}

/* In a session of its own, so that Ctrl-C and a kill of the caller's process group spare it. */
static _Noreturn void run_janitor(const struct staging *staging, int owner)
{
    const int kept[] = {staging->folder, owner};

    setsid();
    prctl(PR_SET_NAME, "agentsbx-tidy");
    log_close();
    _exit(fd_detach_stdio() < 0 || fd_close_others(STDERR_FILENO + 1, kept, ARRAY_SIZE(kept)) < 0 ||
          fd_wait_readable(owner, -1) <= 0 || discard(staging) < 0);
}

static int start_janitor(struct staging *staging)
{
    OWNED_FD int self = process_pidfd(getpid());

    if (self < 0)
        return -1;
    staging->janitor = fork();
    if (staging->janitor == 0)
        run_janitor(staging, self);
    return staging->janitor < 0 ? error_errno("start a process") : 0;
}

/* The store's lock guards a new folder from other commands' sweeps until it has its own. */
static int make_folder(const char *store, struct staging *staging)
{
    OWNED_FD int lock = open(store, FOLDER_FLAGS);

    if (lock < 0 || flock(lock, LOCK_EX) < 0)
        return error_errno("lock %s", store);
    if (sweep(staging->runtime, store) < 0)
        return -1;
    if (mkdir(staging->path, S_IRWXU) < 0 ||
        (staging->folder = open(staging->path, FOLDER_FLAGS)) < 0 ||
        flock(staging->folder, LOCK_EX) < 0)
        return error_errno("write to %s", store);
    return 0;
}

int staging_begin(const struct runtime *runtime, const char *store, struct staging *staging)
{
    const char *sandbox = random_name("unpack");

    *staging = (struct staging){runtime, arena_printf("%s/" HIDDEN "%s", store, sandbox), sandbox,
                                .folder = -1};
    if (make_folder(store, staging) < 0 || start_janitor(staging) < 0)
        return staging_end(staging, -1);
    return 0;
}

int staging_end(struct staging *staging, int result)
{
    struct error cause = error_save();
    int status;

    if (staging->folder >= 0)
        discard_or_warn(staging);
    if (staging->janitor > 0 && kill(staging->janitor, SIGKILL) == 0)
        process_reap(staging->janitor, &status);
    fd_close(&staging->folder);
    error_restore(&cause);
    return result;
}
