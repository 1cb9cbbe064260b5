#include "linux/idmap.h"

#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

static int run_setuid_helper(const char *program, pid_t child, const char *lines)
{
    string_list argv = text_split(arena_printf("%s %d %s", program, child, lines), " \n");
    OWNED_FD int complaint = memfd_create(program, MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    pid_t pid;
    int status;

    if (complaint < 0)
        return error_errno("run %s", program);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, complaint, STDERR_FILENO);
    int failure = posix_spawnp(&pid, program, &actions, NULL, (char *const *)argv.items, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return error_new("mapping other ids than your own needs %s: install uidmap", program);
    if (process_reap(pid, &status) < 0)
        return -1;
    if (status == 0)
        return 0;

    char words[256] = "";
    bool spoke = pread(complaint, words, sizeof(words) - 1, 0) > 0;
    return error_new("%s: use ranges that /etc/subuid and /etc/subgid give to this user",
                     spoke ? text_trim(words) : arena_printf("%s refused the mapping", program));
}

static bool maps_only(oci_id_map map, uint32_t id)
{
    return map.count == 1 && map.items[0].host_id == id && map.items[0].size == 1;
}

static int write_map(pid_t child, const char *kind, oci_id_map map, uint32_t own_id)
{
    string_list lines = {0};

    FOR_EACH(range, map)
        LIST_APPEND(lines,
                    arena_printf("%u %u %u\n", range->container_id, range->host_id, range->size));
    const char *text = text_join(lines, "");
    int written = geteuid() == 0 || maps_only(map, own_id)
                      ? file_write(AT_FDCWD, arena_printf("/proc/%d/%s_map", child, kind), text)
                      : run_setuid_helper(arena_printf("new%smap", kind), child, text);
    return written < 0 ? error_wrap("%sMappings", kind) : 0;
}

int idmap_write(pid_t child, oci_id_map uids, oci_id_map gids)
{
    /* The kernel lets a user map their own group only if the child can never drop a group. */
    if (geteuid() != 0 && maps_only(gids, getegid()) &&
        file_write(AT_FDCWD, arena_printf("/proc/%d/setgroups", child), "deny") < 0)
        return -1;
    if (write_map(child, "uid", uids, geteuid()) < 0)
        return -1;
    return write_map(child, "gid", gids, getegid());
}

int idmap_namespace(oci_id_map uids, oci_id_map gids)
{
    pid_t parent = getpid(), holder = process_clone(CLONE_NEWUSER, NULL);
    int namespace = -1, status;

    if (holder < 0)
        return -1;
    if (holder == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
            pause();
        _exit(0);
    }
    if (idmap_write(holder, uids, gids) == 0) {
        namespace = open(arena_printf("/proc/%d/ns/user", holder), O_RDONLY | O_CLOEXEC);
        if (namespace < 0)
            error_errno("open the mount's user namespace");
    }
    kill(holder, SIGKILL);
    process_reap(holder, &status);
    return namespace;
}
