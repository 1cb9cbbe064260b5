/* seccomp-agent SOCKET ERRNO
 * The listener of linux.seccomp.listenerPath. For each process that connects, prints the state that
 * the runtime sent, and answers its notifications with the errno. */
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "tool.h"

static void answer_all(int notifications, int error)
{
    struct pollfd event = {notifications, POLLIN, 0};

    while (MUST(poll(&event, 1, -1)) && (event.revents & POLLIN)) {
        struct seccomp_notif request = {0};

        if (ioctl(notifications, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
            continue;
        struct seccomp_notif_resp response = {.id = request.id, .error = -error};
        ioctl(notifications, SECCOMP_IOCTL_NOTIF_SEND, &response);
    }
}

int main(int argc, char **argv)
{
    static char state[1 << 16];

    if (argc != 3)
        errx(2, "usage: seccomp-agent SOCKET ERRNO");
    int server = unix_server(argv[1], SOCK_STREAM);

    for (;;) {
        int connection = MUST(accept(server, NULL, NULL));
        int notifications = receive_fd(connection, state, sizeof(state));

        dprintf(STDOUT_FILENO, "%s\n", state);
        if (MUST(fork()) == 0) {
            MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
            answer_all(notifications, (int)number(argv[2]));
            return 0;
        }
        close(notifications);
        close(connection);
    }
}
