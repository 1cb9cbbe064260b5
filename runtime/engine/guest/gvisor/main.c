/* The agent under gVisor, which has built the root and the network by itself. It inherits the first
 * session, and each other comes as a descriptor on standard input. Its arguments are `pids`, and
 * "single" or "several" users. */
#include <fcntl.h>
#include <poll.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/guest/guest.h"
#include "engine/guest/session.h"
#include "engine/protocol.h"

enum { FIRST_SESSION = 3 };

#define AGENT_USER ((uid_t)-3)
/* In gVisor's own /dev, which the host never sees. */
#define CGROUPS "/dev/.cgroups"

/* The mount is detached again, so that the workload does not find it. */
static int make_cgroup(const char *pids_text)
{
    uint64_t pids;

    if (text_to_uint(pids_text, UINT64_MAX, &pids) < 0)
        return -1;
    if (mkdir(CGROUPS, 0700) < 0 || mount("none", CGROUPS, "cgroup", 0, "pids") < 0)
        return error_errno("mount the pids controller");

    OWNED_FD int cgroup = dir_make(AT_FDCWD, CGROUPS "/workload", 0700);
    if (cgroup < 0 || guest_limit_pids(cgroup, pids) < 0)
        return -1;
    if (umount2(CGROUPS, MNT_DETACH) < 0 || rmdir(CGROUPS) < 0)
        return error_errno("detach the pids controller");
    return fd_take(&cgroup);
}

static int receive_session(void)
{
    int session = -1;
    char byte;

    fd_receive(STDIN_FILENO, &byte, 1, &session, 1);
    return session;
}

static void spawn_sessions(const struct guest *guest)
{
    struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {guest_begin(guest), POLLIN, 0}};

    while (watched[1].fd >= 0 && TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), -1)) > 0) {
        OWNED_FD int session = watched[0].revents ? receive_session() : -1;

        if (watched[1].revents)
            guest_reap();
        if (session >= 0)
            guest_spawn_session(session);
        /* When the launcher has gone, the supervisor ends the sandbox. Were we to exit first, a
         * running exec would blame the engine. */
        if (session < 0 && watched[0].revents)
            watched[0].fd = -1;
    }
}

int gvisor_guest(char **argv)
{
    if (!argv[1] || !argv[2])
        return error_new("gvisor takes two arguments");
    if (prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) < 0)
        return error_new(GUEST_TOO_OLD);
    /* RLIMIT_NPROC counts by the real user, and root's count is for the workload. */
    if (setresuid(AGENT_USER, 0, 0) < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        return error_errno("take a real user of our own");

    const struct guest guest = {make_cgroup(argv[1]), .limits_by_user = true,
                                .single_user = text_equal(argv[2], "single")};
    if (guest.cgroup < 0)
        return -1;
    session_serve(&guest, FIRST_SESSION, &(struct spawner){STDIN_FILENO, spawn_sessions});
}
