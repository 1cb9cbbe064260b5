/* The smallest TCP server and client, to show who can reach whom. */
#include <arpa/inet.h>

#include "payload.h"

static struct sockaddr_in parse_address(char **arguments)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)number(arguments[1]))};

    if (inet_pton(AF_INET, arguments[0], &address.sin_addr) != 1)
        errx(2, "not an address: %s", arguments[0]);
    return address;
}

VERB(greet, 3, "ADDRESS PORT TEXT (prints ready, then sends the text to each client)")
{
    struct sockaddr_in address = parse_address(arguments);
    int server = MUST(socket(AF_INET, SOCK_STREAM, 0));

    MUST(setsockopt(server, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)));
    MUST(bind(server, (struct sockaddr *)&address, sizeof(address)));
    MUST(listen(server, 16));
    puts("ready");
    for (;;) {
        int client = MUST(accept(server, NULL, NULL));

        send(client, arguments[2], strlen(arguments[2]), MSG_NOSIGNAL);
        close(client);
    }
    return 0;
}

VERB(visit, 2, "ADDRESS PORT (prints the server's greeting, or the errno and fails)")
{
    struct sockaddr_in address = parse_address(arguments);
    int fd = MUST(socket(AF_INET, SOCK_STREAM, 0));
    char greeting[256] = "";

    if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
        puts(outcome(-1));
        return 1;
    }
    MUST(recv(fd, greeting, sizeof(greeting) - 1, MSG_WAITALL));
    puts(greeting);
    return 0;
}
