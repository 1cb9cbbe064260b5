#include "gateway/http_proxy.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>

#include "base/arena.h"
#include "base/base64.h"
#include "gateway/hosts.h"
#include "gateway/permit.h"
#include "policy/upstream.h"

static struct upstream proxy;
static struct name own_name = {.is_proxy = true};
static const char *authorization = "";

int http_proxy_configure(const char *setting)
{
    if (!setting)
        return 0;

    const char *credentials =
        upstream_parse(setting, &proxy) < 0 ? NULL : upstream_credentials(&proxy);
    if (!credentials)
        return -1;
    if (*credentials)
        authorization = arena_printf("Proxy-Authorization: Basic %s\r\n",
                                     base64_encode(credentials, strlen(credentials)));
    snprintf(own_name.text, sizeof(own_name.text), "%s", proxy.host);
    return 0;
}

/* The workload's resolver tries a stem with few dots under each search domain first. */
static bool may_be_guess(const char *name, const char *domain, unsigned ndots)
{
    size_t length = strlen(name), suffix = strlen(domain);
    unsigned dots = 0;

    if (length <= suffix || name[length - suffix - 1] != '.' ||
        strcasecmp(name + length - suffix, domain) != 0)
        return false;
    for (size_t i = 0; i < length - suffix - 1; i++)
        dots += name[i] == '.';
    return dots < ndots;
}

/* A wildcard covers such guesses too, and only the engine's servers know which are real. */
static bool is_local_name(const char *name)
{
    const struct search_list *search = resolver_search_list();

    FOR_EACH(domain, search->domains)
        if (may_be_guess(name, *domain, search->dots))
            return !permit_exact_name(name);
    return !strchr(name, '.');
}

bool http_proxy_resolves(const char *name)
{
    struct resolution listed;

    return proxy.by_name && !allow_has_name(proxy.except, name) && !permit_has_private_name(name) &&
           !hosts_resolve(name, &listed) && !is_local_name(name);
}

bool http_proxy_resolves_any(void)
{
    return proxy.by_name;
}

/* Loopback and link-local addresses would be the proxy's own there. */
bool http_proxy_carries(const char *name, struct endpoint to)
{
    if (!proxy.host || allow_matches_address(proxy.except, &to.address, to.port) ||
        allow_matches_any(proxy.except, to.port) ||
        (name && allow_matches_name(proxy.except, name, to.port)))
        return false;
    if (address_is_private(&to.address))
        return !permit_private(name, &to.address, to.port) && !permit_is_own(&to.address);
    return permit_public(&to.address);
}

void http_proxy_find(struct name_waiter *waiter)
{
    struct resolution literal = {.count = 1};

    if (address_parse(proxy.host, literal.addresses))
        waiter->resolved(waiter, &literal);
    else
        names_resolve(&own_name, waiter);
}

uint16_t http_proxy_port(void)
{
    return proxy.port;
}

int http_proxy_ask(int fd, const char *name, struct endpoint to)
{
    struct arena_block *mark = arena_mark();
    const char *host = name ?: address_format(&to.address);
    const char *target = arena_printf(strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, to.port);
    const char *request =
        arena_printf("CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", target, target, authorization);
    size_t size = strlen(request);
    /* A new socket has room for it all. */
    ssize_t sent = send(fd, request, size, 0);
    int error = sent < 0 ? errno : ENOBUFS;

    arena_release(mark);
    errno = error;
    return sent == (ssize_t)size ? 0 : -1;
}
