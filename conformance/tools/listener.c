/* listener pidfd SOCKET       prints the pid behind the pidfd that arrives, as for --pidfd-socket
 * listener datagrams SOCKET   prints each datagram as a line, as systemd's NOTIFY_SOCKET gets them
 */
#include "tool.h"

static int print_pid(int server)
{
    char text[256];
    int pidfd = receive_fd(MUST(accept(server, NULL, NULL)), text, sizeof(text));

    snprintf(text, sizeof(text), "/proc/self/fdinfo/%d", pidfd);
    FILE *facts = fopen(text, "re");
    while (facts && fgets(text, sizeof(text), facts))
        if (strncmp(text, "Pid:\t", 5) == 0)
            return fputs(text + 5, stdout) < 0;
    errx(1, "the descriptor is no pidfd");
}

int main(int argc, char **argv)
{
    char text[4096];

    if (argc == 3 && strcmp(argv[1], "pidfd") == 0)
        return print_pid(unix_server(argv[2], SOCK_STREAM));
    if (argc != 3 || strcmp(argv[1], "datagrams") != 0)
        errx(2, "usage: listener pidfd|datagrams SOCKET");
    for (int server = unix_server(argv[2], SOCK_DGRAM);;) {
        int size = (int)MUST(recv(server, text, sizeof(text), 0));

        dprintf(STDOUT_FILENO, "%.*s\n", size, text);
    }
}
