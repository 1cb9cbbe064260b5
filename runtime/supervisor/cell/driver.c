#include "supervisor/cell/driver.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/cell_protocol.h"
#include "base/fd.h"
#include "base/safepath.h"
#include "supervisor/engine.h"

enum { NAME_LIMIT = 48, EXIT_MILLISECONDS = 2000 };

static bool is_name(const char *text)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-");

    return length && length <= NAME_LIMIT && !text[length];
}

static bool has_ended(int pidfd)
{
    return fd_wait_readable(pidfd, 0) != 0;
}

static bool share_mounts(pid_t one, pid_t other)
{
    struct stat its, others;

    return stat(arena_printf("/proc/%d/ns/mnt", one), &its) == 0 &&
           stat(arena_printf("/proc/%d/ns/mnt", other), &others) == 0 &&
           its.st_ino == others.st_ino && its.st_dev == others.st_dev;
}

/* The folder may be shared with a pod or the host, and the workload may have linked any socket that
 * it can see there. Nothing is sent to a process outside the sandbox, and none is signalled. */
static int identify(struct driver *driver, pid_t init, int keeper)
{
    struct ucred peer;

    if (getsockopt(driver->socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) < 0)
        return error_errno("identify the interpreter");
    driver->pid = peer.pid;
    driver->pidfd = process_pidfd(peer.pid);

    bool inside = driver->pidfd >= 0 && share_mounts(peer.pid, init);
    /* Checked afterwards: the pids are theirs only while they run. */
    if (driver->pidfd < 0 || has_ended(driver->pidfd) || has_ended(keeper) ||
        (!inside && process_is_dying(peer.pid)))
        return 0;
    if (inside)
        return 1;
    return error_new(CELL_SOCKET_FOLDER "/%s belongs to a process outside the sandbox: use another "
                                        "context, or give the sandbox a " CELL_SOCKET_FOLDER
                                        " of its own",
                     driver->name);
}

int driver_connect(struct driver *driver, pid_t init, int keeper, bool in_guest,
                   const char *language, const char *context)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    *driver = (struct driver){
        -1, -1, -1, 0, arena_printf(CELL_FILE_PREFIX "%s-%s", language, context), in_guest};
    if (!is_name(language) || !is_name(context))
        return error_new("\"%.64s\" is no name for a context: use up to %d letters, digits and "
                         "dashes",
                         context, NAME_LIMIT);

    OWNED_FD int root = open(arena_printf("/proc/%d/root", init), O_PATH | O_CLOEXEC);
    if (has_ended(keeper))
        return 0;
    if (root < 0)
        return error_errno("open the sandbox's root");
    driver->root = fd_take(&root);
    if (in_guest) {
        driver->socket = engine_connect(driver->root, path_under(CELL_SOCKET_FOLDER, driver->name));
        return driver->socket >= 0;
    }

    OWNED_FD int file =
        safepath_open(driver->root, path_under(CELL_SOCKET_FOLDER, driver->name), O_PATH);
    if (file < 0)
        return 0;
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", fd_path(file, NULL));
    driver->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (driver->socket < 0 || connect(driver->socket, &address, sizeof(address)) < 0)
        return errno == ECONNREFUSED ? 0 : error_errno("connect to the interpreter");
    return identify(driver, init, keeper);
}

void driver_signal(const struct driver *driver, int signal)
{
    if (driver->in_guest)
        engine_signal(driver->root, path_under(CELL_SOCKET_FOLDER, driver->name), signal);
    /* Once the driver has gone, its number may name a group of the host's. */
    if (driver->pidfd >= 0 && getpgid(driver->pid) == driver->pid && !has_ended(driver->pidfd))
        kill(-driver->pid, signal);
}

void driver_kill(const struct driver *driver)
{
    driver_signal(driver, SIGKILL);
    if (driver->in_guest)
        return;
    process_signal(driver->pidfd, SIGKILL);
    fd_wait_readable(driver->pidfd, EXIT_MILLISECONDS);
}

void driver_forget(const struct driver *driver)
{
    static const char *const folders[] = {CELL_SOCKET_FOLDER, CELL_MARKER_FOLDER};

    /* A socket of the guest's kernel may have no file on the host. */
    if (driver->in_guest)
        engine_signal(driver->root, path_under(CELL_SOCKET_FOLDER, driver->name), ENGINE_UNLINK);
    FOR_EACH_IN_ARRAY(path, folders) {
        OWNED_FD int folder = safepath_open(driver->root, *path, O_PATH | O_DIRECTORY);

        unlinkat(folder, driver->name, 0);
    }
}

void driver_close(struct driver *driver)
{
    fd_close(&driver->root);
    fd_close(&driver->socket);
    fd_close(&driver->pidfd);
}
