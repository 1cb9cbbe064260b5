#include "container/systemd.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/text.h"

#define NOTIFY_FOLDER "notify"
#define NOTIFY_NAME "notify.sock"
#define NOTIFY_MOUNT "/run/notify"

enum { BARRIER_MILLISECONDS = 30000 };

int notify_add(struct container *container)
{
    struct oci_config *config = &container->config;

    if (text_empty(getenv("NOTIFY_SOCKET")))
        return 0;
    if (mkdirat(container->dir, NOTIFY_FOLDER, 0755) < 0 ||
        fchmodat(container->dir, NOTIFY_FOLDER, 0755, 0) < 0)
        return error_errno("make the folder for NOTIFY_SOCKET");
    LIST_APPEND(config->mounts,
                (struct oci_mount){.destination = NOTIFY_MOUNT,
                                   .source = arena_printf("%s/" NOTIFY_FOLDER, container->path),
                                   .options = text_split("bind,nosuid,noexec,nodev,ro", ",")});
    config->process->env =
        env_with(config->process->env, "NOTIFY_SOCKET", NOTIFY_MOUNT "/" NOTIFY_NAME);
    container->state.notifies = true;
    return 0;
}

int notify_listen(const struct container *container, int *socket)
{
    *socket = -1;
    if (!container->state.notifies || text_empty(getenv("NOTIFY_SOCKET")))
        return 0;
    *socket = socket_bind(container->dir, NOTIFY_FOLDER "/" NOTIFY_NAME, SOCK_DGRAM);
    if (*socket < 0)
        return -1;
    if (fchmodat(container->dir, NOTIFY_FOLDER "/" NOTIFY_NAME, 0777, 0) < 0)
        return error_errno("open NOTIFY_SOCKET to the container's user");
    return 0;
}

static int connect_to_manager(void)
{
    const char *path = getenv("NOTIFY_SOCKET") ?: "";
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strnlen(path, sizeof(address.sun_path));

    if (*path != '@')
        return socket_connect(AT_FDCWD, path, SOCK_DGRAM);

    OWNED_FD int manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    memcpy(address.sun_path + 1, path + 1, length - 1);
    if (manager < 0 || connect(manager, (struct sockaddr *)&address,
                               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) < 0)
        return error_errno("connect to %s", path);
    return fd_take(&manager);
}

static int tell_manager(int manager, const char *line, int fd)
{
    return fd_send(manager, line, strlen(line), &fd, fd >= 0);
}

static int announce_ready(pid_t main_pid)
{
    OWNED_FD int manager = connect_to_manager();
    int barrier[2];

    if (manager < 0 || tell_manager(manager, "READY=1\n", -1) < 0 ||
        tell_manager(manager, arena_printf("MAINPID=%d\n", main_pid), -1) < 0)
        return -1;
    /* systemd ignores a sender that has exited, so we wait until it has read all that. */
    if (pipe2(barrier, O_CLOEXEC) < 0)
        return error_errno("make a pipe");
    int sent = tell_manager(manager, "BARRIER=1", barrier[1]);
    close(barrier[1]);
    if (sent == 0)
        fd_wait_readable(barrier[0], BARRIER_MILLISECONDS);
    close(barrier[0]);
    return 0;
}

int notify_forward(int socket, pid_t main_pid)
{
    char message[4096] = "";

    if (fd_receive(socket, message, sizeof(message) - 1, NULL, 0) < 0)
        return -1;
    /* Nothing else is passed on: the workload must not steer the host's service manager. */
    if (!text_listed(text_split(message, "\n"), "READY=1"))
        return 0;
    return announce_ready(main_pid) < 0 ? error_wrap("NOTIFY_SOCKET") : 1;
}
