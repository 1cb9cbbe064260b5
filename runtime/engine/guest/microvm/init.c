/* The microVM's init: it readies the kernel, moves into the sandbox's root, and then hands each
 * stream from the host to the agent. When it ends, the kernel panics and qemu exits. */
#include <glob.h>
#include <inttypes.h>
#include <linux/random.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "base/safepath.h"
#include "base/text.h"
#include "engine/guest/guest.h"
#include "engine/guest/microvm/parts.h"
#include "engine/mux.h"
#include "engine/protocol.h"

#define CLOCK_TOLERANCE (20 * MILLISECOND)

enum { MOST_FILES = 1 << 20 };

static int drop_caches = -1;

static int mount_kernel_trees(void)
{
    static const struct pair trees[] = {
        {"/dev", "devtmpfs"}, {"/proc", "proc"}, {"/sys", "sysfs"}, {"/sys/fs/cgroup", "cgroup2"}};

    FOR_EACH_IN_ARRAY(tree, trees) {
        mkdir(tree->key, 0755);
        if (mount(tree->value, tree->key, tree->value, 0, NULL) < 0)
            return error_errno("mount %s", tree->key);
    }
    return 0;
}

/* A fresh guest has no entropy, so the first getrandom would wait for seconds. */
static int seed_random(void)
{
    struct {
        int bits, size;
        char bytes[MICROVM_SEED_SIZE];
    } pool = {.bits = 8 * MICROVM_SEED_SIZE, .size = MICROVM_SEED_SIZE};
    OWNED_FD int seed = open(MICROVM_SEED, O_RDONLY | O_CLOEXEC);
    OWNED_FD int random = open("/dev/urandom", O_WRONLY | O_CLOEXEC);

    if (read(seed, pool.bytes, sizeof(pool.bytes)) != sizeof(pool.bytes) ||
        ioctl(random, RNDADDENTROPY, &pool) < 0 || unlink(MICROVM_SEED) < 0)
        return error_errno("seed the random numbers");
    return 0;
}

/* After these, no module can be loaded, whatever capabilities the workload has. */
static int load_modules(bool has_network)
{
    string_list names = {0};

    if (dir_list(AT_FDCWD, MICROVM_MODULES, &names) < 0)
        return -1;
    FOR_EACH(name, names) {
        if (!has_network && (strstr(*name, "virtio_net") || strstr(*name, "failover")))
            continue;
        OWNED_FD int module =
            open(arena_printf(MICROVM_MODULES "/%s", *name), O_RDONLY | O_CLOEXEC);

        if (syscall(SYS_finit_module, module, "", 0) < 0)
            return error_errno("load the module %s (run `agentsbx setup microvm` again)", *name);
    }
    if (dir_remove(AT_FDCWD, MICROVM_MODULES) < 0)
        return -1;
    return file_write(AT_FDCWD, "/proc/sys/kernel/modules_disabled", "1");
}

/* The driver makes the device some time after it has loaded. */
static int open_port(void)
{
    OWNED_FD int changes = inotify_init1(IN_CLOEXEC);
    char events[4096];
    glob_t found;

    if (changes < 0 || inotify_add_watch(changes, "/dev", IN_CREATE) < 0)
        return error_errno("watch /dev");
    while (glob("/dev/vport*p1", 0, NULL, &found) != 0)
        if (read(changes, events, sizeof(events)) < 0)
            return error_errno("watch /dev");

    int port = open(found.gl_pathv[0], O_RDWR | O_CLOEXEC);
    globfree(&found);
    return port < 0 ? error_errno("open the serial port") : port;
}

static int set_limit(const char *file, uint64_t limit)
{
    return limit == UINT64_MAX ? 0 : file_write(AT_FDCWD, file, arena_printf("%" PRIu64, limit));
}

static int make_cgroup(const struct engine_job *job)
{
    OWNED_FD int cgroup = dir_make(AT_FDCWD, GUEST_CGROUP, 0755);

    if (cgroup < 0 ||
        file_write(AT_FDCWD, "/sys/fs/cgroup/cgroup.subtree_control", "+memory +pids") < 0 ||
        set_limit(GUEST_CGROUP "/memory.max", job->memory) < 0 ||
        set_limit(GUEST_CGROUP "/pids.max", job->pids) < 0)
        return -1;
    return fd_take(&cgroup);
}

static int apply_settings(const struct engine_job *job)
{
    if (job->hostname && sethostname(job->hostname, strlen(job->hostname)) < 0)
        return error_errno("set the host name");
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){MOST_FILES, MOST_FILES}) < 0)
        return error_errno("raise the limit on open files");
    FOR_EACH(setting, job->sysctl)
        if (file_write(AT_FDCWD, path_under("/proc/sys", oci_sysctl_path(setting->key)),
                       setting->value) < 0)
            return error_wrap("linux.sysctl");
    /* The card carries the host's loopback addresses too: see network.c. */
    if (job->has_network &&
        (file_write(AT_FDCWD, "/proc/sys/net/ipv4/conf/all/route_localnet", "1") < 0 ||
         file_write(AT_FDCWD, "/proc/sys/net/ipv4/conf/all/accept_local", "1") < 0))
        return -1;
    drop_caches = open("/proc/sys/vm/drop_caches", O_WRONLY | O_CLOEXEC);
    return drop_caches < 0 ? error_errno("open drop_caches") : 0;
}

/* The host's time is late by the frame's journey, so it moves the clock back only once, before any
 * workload runs: Linux adds half a second to the RTC's whole seconds, and so may start ahead. */
static void follow_host_clock(int64_t wall)
{
    static bool is_set;

    if (!is_set || wall - clock_wall() > CLOCK_TOLERANCE)
        clock_settime(CLOCK_REALTIME, &(struct timespec){wall / SECOND, wall % SECOND});
    is_set = true;
}

static int open_session(void)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    OWNED_FD int ours = ends[0];
    OWNED_FD int its = ends[1];

    /* virtiofs trusts a file's size for a second, and a command must see what `cp` just wrote. */
    if (pwrite(drop_caches, "2", 1, 0) < 0 || guest_spawn_session(its) < 0)
        return -1;
    return fd_take(&ours);
}

static int open_stream(const struct mux_open *request)
{
    struct arena_block *mark = arena_mark();

    follow_host_clock(request->wall_clock);
    int socket =
        request->port == MUX_SESSION ? open_session() : network_dial((uint16_t)request->port);
    arena_release(mark);
    return socket;
}

static int serve(int port, int cgroup)
{
    static struct mux mux = {.open = open_stream};
    struct pollfd children = {guest_begin(&(struct guest){.cgroup = cgroup}), POLLIN, 0};

    mux.port = port;
    if (children.fd < 0 || mux_announce(&mux) < 0)
        return -1;
    if (fcntl(port, F_SETFL, O_NONBLOCK) < 0)
        return error_errno("set up the serial port");
    while (mux_turn(&mux, &children, 1, -1) == 0)
        if (children.revents)
            guest_reap();
    return -1;
}

static int run_sandbox(const struct engine_job *job)
{
    OWNED_FD int cgroup = make_cgroup(job);
    OWNED_FD int port = cgroup < 0 ? -1 : open_port();

    if (port < 0 || apply_settings(job) < 0 || root_enter(job) < 0 || network_configure(job) < 0)
        return -1;
    return serve(port, cgroup);
}

static int boot(void)
{
    size_t size;
    const char *encoded = file_read(AT_FDCWD, MICROVM_JOB, SESSION_JOB_LIMIT, &size);
    struct engine_job job = {0};
    int status;

    if (!encoded || engine_job_decode(encoded, size, &job) < 0 || mount_kernel_trees() < 0 ||
        seed_random() < 0 || load_modules(job.has_network) < 0)
        return -1;

    /* In a namespace of its own, the workload sees none of the kernel's threads. */
    pid_t agent = process_clone(CLONE_NEWPID | CLONE_NEWNS, NULL);
    if (agent == 0)
        return run_sandbox(&job);
    if (agent < 0 || process_reap(agent, &status) < 0)
        return -1;
    return error_new("the agent ended with code %d", process_exit_code(status));
}

int microvm_guest(char **argv)
{
    (void)argv;
    boot();
    dprintf(STDERR_FILENO, MICROVM_FAILURE "%s\n", error_message());
    /* The serial driver sends from an interrupt, which a panic would cut short. */
    ioctl(STDERR_FILENO, TCSBRK, 1);
    _exit(1);
}
