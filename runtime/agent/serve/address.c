#include "agent/serve/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/text.h"

static struct {
    char address[NI_MAXHOST];
    bool everywhere;
} own;

/* HOST, HOST:PORT or [HOST]:PORT. NULL if it is none of them. */
static const char *split(const char *text, const char **port)
{
    bool bracketed = *text == '[';
    const char *start = text + bracketed, *end = strchrnul(start, bracketed ? ']' : ':');
    const char *rest = end + (bracketed && *end);

    *port = *rest == ':' ? rest + 1 : "";
    if ((bracketed && !*end) || (*rest && *rest != ':') || (*port)[strspn(*port, "0123456789")])
        return NULL;
    return arena_copy(start, (size_t)(end - start));
}

static bool is_loopback(const char *host)
{
    return strcasecmp(host, "localhost") == 0 || text_equal(host, "127.0.0.1") ||
           text_equal(host, "::1");
}

bool address_is_ours(const char *text)
{
    const char *port, *host = text ? split(text, &port) : NULL;
    struct in6_addr unused;

    if (!host || !*host)
        return false;
    return is_loopback(host) || text_equal(host, own.address) ||
           (own.everywhere &&
            (inet_pton(AF_INET, host, &unused) == 1 || inet_pton(AF_INET6, host, &unused) == 1));
}

static int bind_to(const char *text)
{
    struct addrinfo *found, hints = {AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    const char *port = text, *host = text[strspn(text, "0123456789")] ? split(text, &port) : "";
    uint64_t number;
    int on = 1;

    if (host && (!*host || text_equal(host, "localhost")))
        host = "127.0.0.1";
    if (!host || text_to_uint(port, UINT16_MAX, &number) < 0 ||
        getaddrinfo(host, port, &hints, &found) != 0)
        return error_new("--listen %s: write ADDRESS:PORT, such as 127.0.0.1:8080 or [::1]:8080",
                         text);

    OWNED_FD int listener = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool bound =
        listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
        bind(listener, found->ai_addr, found->ai_addrlen) == 0 && listen(listener, SOMAXCONN) == 0;
    if (!bound)
        error_errno("choose another address with --listen: cannot listen on %s", text);
    freeaddrinfo(found);
    return bound ? fd_take(&listener) : -1;
}

int address_listen(const char *text, const char **url)
{
    OWNED_FD int listener = bind_to(text);
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof(bound);
    char port[NI_MAXSERV];

    if (listener < 0)
        return -1;
    if (getsockname(listener, (struct sockaddr *)&bound, &size) < 0 ||
        getnameinfo((struct sockaddr *)&bound, size, own.address, sizeof(own.address), port,
                    sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return error_errno("read the address of %s", text);
    own.everywhere = text_equal(own.address, "0.0.0.0") || text_equal(own.address, "::");
    if (!is_loopback(own.address) && !text_after(own.address, "127."))
        log_warning("%s is not loopback, and HTTP carries the key in the clear: use a tunnel or a "
                    "proxy with TLS on a network that you don't trust",
                    own.address);
    *url = bound.ss_family == AF_INET6
               ? arena_printf("http://[%s]:%s", own.everywhere ? "::1" : own.address, port)
               : arena_printf("http://%s:%s", own.everywhere ? "127.0.0.1" : own.address, port);
    return fd_take(&listener);
}
