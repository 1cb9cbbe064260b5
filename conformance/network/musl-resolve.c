/* musl-resolve NAME: prints the IPv4 address that musl's resolver finds, or its error. */
#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    struct addrinfo *found;
    int status = argc == 2 ? getaddrinfo(argv[1], "80", NULL, &found) : EAI_NONAME;

    if (status != 0) {
        puts(status == EAI_NONAME ? "no such name" : gai_strerror(status));
        return 1;
    }
    puts(inet_ntoa(((struct sockaddr_in *)found->ai_addr)->sin_addr));
    return 0;
}
