#include "container/shared_netns.h"

#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "linux/mount.h"
#include "policy/update.h"
#include "supervisor/engine_files.h"

static int lock_folder(const char *path)
{
    /* The last container to leave removes the folder, perhaps between our open and our lock. */
    for (;;) {
        OWNED_FD int folder = dir_make(AT_FDCWD, path, 0700);
        struct stat status;

        if (folder < 0 && error_number() != ENOENT)
            return -1;
        if (folder >= 0 && (flock(folder, LOCK_EX) < 0 || fstat(folder, &status) < 0))
            return error_errno("lock %s", path);
        if (folder >= 0 && status.st_nlink > 0)
            return fd_take(&folder);
    }
}

int shared_netns_join(const struct container *container, int outer)
{
    struct stat namespace;

    if (fstat(outer, &namespace) < 0)
        return error_errno("stat the network namespace");

    const char *name = arena_printf(ROOT_NETWORK_PREFIX "%ju", (uintmax_t) namespace.st_ino);
    /* Our own link comes first, so that `delete` finds the folder whatever happens next. */
    if (symlinkat(arena_printf("../%s", name), container->dir, CONTROL_SHARED_NETNS) < 0)
        return error_errno("link %s", name);
    OWNED_FD int folder = lock_folder(arena_printf("%s/%s", container->runtime->root, name));
    if (folder < 0)
        return -1;
    if (symlinkat(arena_printf("../%s", container->id), folder, container->id) < 0 &&
        errno != EEXIST)
        return error_errno("link %s/%s", name, container->id);
    return fd_take(&folder);
}

int shared_netns_lock(const struct container *container, int *lock)
{
    *lock = openat(container->dir, CONTROL_SHARED_NETNS, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*lock < 0 ? errno != ENOENT : flock(*lock, LOCK_EX) < 0)
        return error_errno("lock %s/" CONTROL_SHARED_NETNS, container->path);
    return 0;
}

/* During a rollback two containers have one id, and so one link. */
static bool link_is_anothers(const struct container *container, int folder)
{
    OWNED_FD int named = openat(folder, container->id, O_PATH | O_CLOEXEC);
    OWNED_FD int its_folder = openat(named, CONTROL_SHARED_NETNS, O_PATH | O_CLOEXEC);

    return !same_file(named, container->dir) && same_file(its_folder, folder);
}

static int remove_link_and_folder(const struct container *container, const char *path)
{
    OWNED_FD int folder = openat(container->dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder >= 0 && link_is_anothers(container, folder))
        return 0;
    if (folder < 0 || (unlinkat(folder, container->id, 0) < 0 && errno != ENOENT))
        return errno == ENOENT ? 0 : -1;
    /* A `create` that holds the lock is about to add its link. */
    if (flock(folder, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK ? 0 : -1;
    if (unlinkat(container->dir, path, AT_REMOVEDIR) < 0)
        return errno == ENOTEMPTY || errno == ENOENT ? 0 : -1;
    return 0;
}

int shared_netns_leave(const struct container *container)
{
    char path[PATH_MAX] = "";

    if (readlinkat(container->dir, CONTROL_SHARED_NETNS, path, sizeof(path) - 1) < 0)
        return errno == ENOENT ? 0 : error_errno("read %s/" CONTROL_SHARED_NETNS, container->path);
    if (remove_link_and_folder(container, path) < 0)
        return error_errno("leave %s/%s", container->path, path);
    return 0;
}

/* 1 if it runs in that namespace. The kernel reuses the numbers of namespaces that have ended. */
static int ask_member(const struct container *member, int outer, int *inner)
{
    int namespaces[] = {-1, -1};

    if (supervisor_ask(container_supervisor(member), CONTROL(CONTROL_NETWORK), namespaces) < 0)
        return error_number() == ETIMEDOUT ? error_wrap("container %s", member->id) : 0;

    bool shared = same_file(namespaces[0], outer);
    fd_close(&namespaces[0]);
    if (shared)
        *inner = fd_take(&namespaces[1]);
    fd_close(&namespaces[1]);
    return shared;
}

static int adopt_keys(struct container *member, struct policy *policy)
{
    const struct policy *first = &member->stored.policy;

    if (container_load_config(member) < 0)
        return -1;
    policy_join_updates(first, policy);
    if (policy_check_join(first, policy) < 0)
        return -1;
    policy->network = first->network;
    policy->allow = first->allow;
    policy->allow_private = first->allow_private;
    policy->proxy = first->proxy;
    policy->ingress = first->ingress;
    policy->credentials = first->credentials;
    policy->connections = first->connections;
    policy->connection_rate = first->connection_rate;
    return 1;
}

int shared_netns_adopt(const struct container *container, int outer, struct policy *policy,
                       int *inner)
{
    string_list ids;

    if (dir_list(container->dir, CONTROL_SHARED_NETNS, &ids) < 0)
        return -1;
    FOR_EACH(id, ids) {
        struct container member = {.dir = -1};
        int found = 0;

        if (!text_equal(*id, container->id) &&
            container_open(container->runtime, *id, LOCK_NONE, &member) == 0)
            found = ask_member(&member, outer, inner);
        if (found > 0)
            found = adopt_keys(&member, policy);
        if (found > 0)
            engine_files_share(member.dir, container->dir);
        fd_close(&member.dir);
        if (found)
            return found;
    }
    return 0;
}

int shared_netns_neighbours(const struct container *container, container_list *members)
{
    int networks[] = {-1, -1};
    string_list ids = {0};

    if (!container->stored.plan.isolated ||
        dir_list(container->dir, CONTROL_SHARED_NETNS, &ids) < 0)
        return container->stored.plan.isolated && error_number() != ENOENT ? -1 : 0;
    if (supervisor_ask(container_supervisor(container), CONTROL(CONTROL_NETWORK), networks) < 0)
        return -1;
    OWNED_FD int outer = networks[0];
    OWNED_FD int inner = networks[1];
    FOR_EACH(id, ids) {
        struct container member = {.dir = -1};
        OWNED_FD int its_inner = -1;

        if (text_equal(*id, container->id) ||
            container_open(container->runtime, *id, LOCK_NONE, &member) < 0)
            continue;
        if (ask_member(&member, outer, &its_inner) < 0)
            return -1;
        if (!same_file(inner, its_inner))
            continue;
        if (container_load_config(&member) < 0)
            return -1;
        LIST_APPEND(*members, member);
    }
    return 0;
}
