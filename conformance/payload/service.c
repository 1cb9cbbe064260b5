/* What a systemd service does, and what it finds at its start. */
#include <fcntl.h>

#include "payload.h"

VERB(notify, 1, "TEXT (sends it to NOTIFY_SOCKET)")
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *path = getenv("NOTIFY_SOCKET");

    if (!path)
        errx(1, "NOTIFY_SOCKET is not set");
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    MUST(sendto(MUST(socket(AF_UNIX, SOCK_DGRAM, 0)), arguments[0], strlen(arguments[0]), 0,
                (struct sockaddr *)&address, sizeof(address)));
    return 0;
}

VERB(fds, 0, "(lists the open descriptors, without opening one to do so)")
{
    for (int fd = 0, count = 0; fd < 1024; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf(count++ ? " %d" : "%d", fd);
    puts("");
    return 0;
}
