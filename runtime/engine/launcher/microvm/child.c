#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/securebits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/nobody.h"
#include "base/process.h"
#include "base/text.h"
#include "engine/credentials.h"
#include "engine/launcher/microvm/parts.h"

enum { MAP_LIMIT = 16 << 10 };

static bool maps_nobody(const char *map)
{
    string_list numbers = text_split(file_read(AT_FDCWD, map, MAP_LIMIT, NULL) ?: "", " \n");

    for (size_t i = 0; i + 2 < numbers.count; i += 3)
        if (NOBODY - strtoull(numbers.items[i], NULL, 10) <
            strtoull(numbers.items[i + 2], NULL, 10))
            return true;
    return false;
}

struct oci_user child_nobody(void)
{
    /* A user's sandbox may have one id in all. */
    if (!maps_nobody("/proc/self/uid_map") || !maps_nobody("/proc/self/gid_map"))
        return (struct oci_user){.uid = geteuid(), .gid = getegid()};
    return (struct oci_user){.uid = NOBODY, .gid = NOBODY};
}

static int keep_groups(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_setgroups, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ARRAY_SIZE(code), code}) <
        0)
        return error_errno("load its system call filter");
    return 0;
}

/* The ambient set carries capabilities through the exec of a user other than root. */
static int drop_privileges(const struct child *child)
{
    uint64_t bits = child->capabilities;
    bool stays =
        process_in_user_namespace() && child->user.uid == geteuid() && child->user.gid == getegid();

    /* A user namespace that maps one group forbids the call. */
    if (stays &&
        setgroups(child->user.additional_gids.count, child->user.additional_gids.items) < 0 &&
        errno != EPERM)
        return error_errno("set its groups");
    if (child->keeps_capabilities && prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP, 0, 0, 0) < 0)
        return error_errno("set its securebits");
    if (engine_become(stays ? NULL : &child->user,
                      &(struct job_capabilities){bits, bits, bits, bits, bits}) < 0)
        return -1;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_errno("set no_new_privs");
    return child->keeps_groups ? keep_groups() : 0;
}

static int execute(const struct child *child, int log)
{
    char *const no_variables[] = {NULL};

    /* A session of its own keeps a terminal's signals from it. */
    if (setsid() < 0 || fd_detach_stdio() < 0 || dup2(log, STDOUT_FILENO) < 0 ||
        dup2(log, STDERR_FILENO) < 0 ||
        fd_close_others(STDERR_FILENO + 1, child->kept, child->kept_count) < 0)
        return error_errno("set up its descriptors");
    for (size_t i = 0; i < child->kept_count; i++)
        fcntl(child->kept[i], F_SETFD, 0);
    process_reset_signals();
    if (drop_privileges(child) < 0)
        return -1;
    execve(child->arguments.items[0], (char *const *)child->arguments.items, no_variables);
    return error_errno("execute it");
}

pid_t child_start(const struct child *child, int log)
{
    pid_t pid = fork();

    if (pid != 0)
        return pid < 0 ? error_errno("start %s", child->arguments.items[0]) : pid;
    execute(child, log);
    dprintf(STDERR_FILENO, "%s: %s\n", child->arguments.items[0], error_message());
    _exit(1);
}
