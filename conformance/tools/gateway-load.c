/* gateway-load serve | download ADDRESS MIB | upload ADDRESS MIB | connect ADDRESS COUNT |
 *              hold ADDRESS COUNT
 * Both ends of the gateway's benchmark. Each connection opens with an HTTP request for bench.test,
 * so that the gateway inspects it, and the server answers that with one byte. */
#include <arpa/inet.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <time.h>

#include "tool.h"

enum { PORT = 5001, MIB = 1 << 20, CHUNK = 128 * 1024 };

#define REQUEST "GET / HTTP/1.1\r\nHost: bench.test\r\n\r\n"

static char chunk[CHUNK];

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* After the request, a "d" asks for an endless download, and all else is swallowed. */
static void *attend(void *argument)
{
    int peer = (int)(intptr_t)argument;
    char bytes[CHUNK];

    if (recv(peer, bytes, strlen(REQUEST), MSG_WAITALL) > 0 && write(peer, "y", 1) == 1 &&
        read(peer, bytes, 1) == 1) {
        char wish = *bytes;

        while ((wish == 'd' ? write(peer, chunk, CHUNK) : read(peer, bytes, CHUNK)) > 0)
            continue;
    }
    close(peer);
    return NULL;
}

static _Noreturn void serve(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(PORT)};
    int listener = MUST(socket(AF_INET, SOCK_STREAM, 0));

    signal(SIGPIPE, SIG_IGN);
    MUST(bind(listener, (struct sockaddr *)&address, sizeof(address)));
    MUST(listen(listener, SOMAXCONN));
    write_all(STDOUT_FILENO, "ready\n", strlen("ready\n"));
    for (pthread_t thread;; pthread_detach(thread)) {
        intptr_t peer = MUST(accept4(listener, NULL, NULL, SOCK_CLOEXEC));

        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        if (pthread_create(&thread, NULL, attend, (void *)peer) != 0)
            errx(1, "no thread");
    }
}

static int dial(const char *host)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(PORT)};
    int peer = MUST(socket(AF_INET, SOCK_STREAM, 0));
    char answer;

    if (inet_pton(AF_INET, host, &address.sin_addr) != 1)
        errx(2, "not an address: %s", host);
    MUST(connect(peer, (struct sockaddr *)&address, sizeof(address)));
    write_all(peer, REQUEST, strlen(REQUEST));
    if (MUST(read(peer, &answer, 1)) != 1)
        errx(1, "no answer");
    return peer;
}

/* Prints MiB a second. */
static void transfer(const char *host, char direction, long long size)
{
    int peer = dial(host);
    double start = now();

    write_all(peer, &direction, 1);
    for (long long left = size * MIB, moved; left > 0; left -= moved) {
        moved = MUST(direction == 'd' ? read(peer, chunk, CHUNK) : write(peer, chunk, CHUNK));
        if (!moved)
            errx(1, "cut short");
    }
    if (direction == 'u' && (MUST(shutdown(peer, SHUT_WR)) || MUST(read(peer, chunk, 1))))
        errx(1, "an answer to an upload");
    printf("%.0f\n", (double)size / (now() - start));
}

/* Prints the mean microseconds to connect, ask, get the answer and close. */
static void time_connections(const char *host, long long count)
{
    double start = now();

    for (long long i = 0; i < count; i++)
        close(dial(host));
    printf("%.0f\n", (now() - start) * 1e6 / (double)count);
}

/* Each has moved some bytes. They stay open until the input ends. */
static void hold(const char *host, long long count)
{
    for (long long i = 0; i < count; i++)
        write_all(dial(host), chunk, CHUNK);
    write_all(STDOUT_FILENO, "holding\n", strlen("holding\n"));
    MUST(read(STDIN_FILENO, chunk, 1));
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "serve") == 0)
        serve();
    if (argc == 4 && (strcmp(argv[1], "download") == 0 || strcmp(argv[1], "upload") == 0))
        transfer(argv[2], argv[1][0], number(argv[3]));
    else if (argc == 4 && strcmp(argv[1], "connect") == 0)
        time_connections(argv[2], number(argv[3]));
    else if (argc == 4 && strcmp(argv[1], "hold") == 0)
        hold(argv[2], number(argv[3]));
    else
        errx(2, "usage: see the top of gateway-load.c");
    return 0;
}
