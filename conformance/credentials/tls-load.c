/* tls-load serve CHAIN KEY | download MIB | upload MIB | connect COUNT | hold COUNT | group 0
 * Both ends of the credentials' benchmark: HTTPS to api.test, with API_KEY as the bearer. */
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "conformance/tools/tool.h"

enum { MIB = 1 << 20, CHUNK = 128 * 1024 };

static SSL_CTX *context;
static unsigned char noise[CHUNK];

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static SSL *wrap(int fd)
{
    SSL *tls = SSL_new(context);

    MUST(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    if (!tls || !SSL_set_fd(tls, fd))
        errx(1, "no TLS");
    return tls;
}

static void hang_up(SSL *tls)
{
    SSL_shutdown(tls);
    close(SSL_get_fd(tls));
    SSL_free(tls);
}

/* Returns its Content-Length, or -1. `wanted` gets the number that a request has as its path. */
static long long read_head(SSL *tls, long long *wanted)
{
    char head[1024] = "";

    for (size_t size = 0; size < 4 || strcmp(head + size - 4, "\r\n\r\n") != 0; size++)
        if (size == sizeof(head) - 1 || SSL_read(tls, head + size, 1) != 1)
            return -1;

    const char *length = strstr(head, "Content-Length:");
    *wanted = strtoll(head + strcspn(head, "/") + 1, NULL, 10);
    if (!length || strstr(head, "placeholder") || strstr(head, " Bad "))
        return -1;
    return strtoll(length + strlen("Content-Length:"), NULL, 10);
}

static int send_message(SSL *tls, const char *start, long long size)
{
    char head[1024];
    int moved = snprintf(head, sizeof(head), "%sContent-Length: %lld\r\n\r\n", start, size);

    for (moved = SSL_write(tls, head, moved); moved > 0 && size > 0; size -= moved)
        moved = SSL_write(tls, noise, size < CHUNK ? (int)size : CHUNK);
    return moved > 0;
}

static int receive_message(SSL *tls, long long *wanted)
{
    char bytes[CHUNK];
    long long left = read_head(tls, wanted);

    for (int moved = 1; left > 0 && moved > 0; left -= moved)
        moved = SSL_read(tls, bytes, CHUNK);
    return left == 0;
}

static void *attend(void *tls)
{
    long long wanted;

    if (SSL_accept(tls) == 1)
        while (receive_message(tls, &wanted) && send_message(tls, "HTTP/1.1 200 OK\r\n", wanted))
            continue;
    hang_up(tls);
    return NULL;
}

static _Noreturn void serve(const char *chain, const char *key)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(443)};
    int listener = MUST(socket(AF_INET, SOCK_STREAM, 0));

    if (!SSL_CTX_use_certificate_chain_file(context, chain) ||
        !SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM))
        errx(1, "no certificate");
    MUST(bind(listener, (struct sockaddr *)&address, sizeof(address)));
    MUST(listen(listener, SOMAXCONN));
    write_all(STDOUT_FILENO, "ready\n", strlen("ready\n"));
    for (pthread_t thread;; pthread_detach(thread))
        if (pthread_create(&thread, NULL, attend,
                           wrap(MUST(accept4(listener, NULL, NULL, SOCK_CLOEXEC)))) != 0)
            errx(1, "no thread");
}

static SSL *dial(const struct addrinfo *server)
{
    SSL *tls = wrap(MUST(socket(AF_INET, SOCK_STREAM, 0)));

    MUST(connect(SSL_get_fd(tls), server->ai_addr, server->ai_addrlen));
    if (!SSL_set_tlsext_host_name(tls, "api.test") || !SSL_set1_host(tls, "api.test") ||
        SSL_connect(tls) != 1)
        errx(1, "no handshake");
    return tls;
}

static SSL *ask(SSL *tls, long long up, long long down)
{
    char start[512];

    snprintf(start, sizeof(start),
             "POST /%lld HTTP/1.1\r\nHost: api.test\r\nAuthorization: Bearer %s\r\n", down,
             getenv("API_KEY") ?: "");
    if (!send_message(tls, start, up) || !receive_message(tls, &down))
        errx(1, "no answer");
    return tls;
}

/* Prints MiB a second, the mean microseconds of a connection with one request, or the group of the
 * key exchange. */
static void measure(const char *verb, long long count)
{
    struct addrinfo *server;

    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (getaddrinfo("api.test", "443", &(struct addrinfo){.ai_family = AF_INET}, &server) != 0 ||
        !SSL_CTX_set_default_verify_file(context))
        errx(1, "no server");

    SSL *first = ask(dial(server), 0, 0);
    double start = now();

    if (strcmp(verb, "connect") == 0) {
        for (long long i = 0; i < count; i++)
            hang_up(ask(dial(server), 0, 0));
        printf("%.0f\n", (now() - start) * 1e6 / (double)count);
    } else if (strcmp(verb, "group") == 0) {
        puts(SSL_group_to_name(first, (int)SSL_get_negotiated_group(first)));
    } else if (strcmp(verb, "hold") == 0) {
        /* Each has moved some bytes, and then leaves an answer unread, which fills its buffers. */
        for (long long i = 1; i < count; i++)
            send_message(ask(dial(server), CHUNK, CHUNK),
                         "POST /99999999 HTTP/1.1\r\nHost: api.test\r\n", 0);
        ask(first, 0, MIB);
        write_all(STDOUT_FILENO, "holding\n", strlen("holding\n"));
        MUST(read(STDIN_FILENO, noise, 1));
    } else {
        ask(first, *verb == 'u' ? count * MIB : 0, *verb == 'u' ? 0 : count * MIB);
        printf("%.0f\n", (double)count / (now() - start));
    }
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    context = SSL_CTX_new(TLS_method());
    if (!context || RAND_bytes(noise, CHUNK) != 1)
        errx(1, "no TLS");
    if (argc == 4 && strcmp(argv[1], "serve") == 0)
        serve(argv[2], argv[3]);
    if (argc != 3)
        errx(2, "usage: see the top of tls-load.c");
    measure(argv[1], number(argv[2]));
    return 0;
}
