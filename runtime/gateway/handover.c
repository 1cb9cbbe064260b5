#include "gateway/handover.h"

#include <linux/tcp.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/fd.h"
#include "gateway/hosts.h"
#include "gateway/inspector.h"
#include "gateway/leases.h"
#include "gateway/permit.h"
#include "gateway/proxy_protocol.h"
#include "policy/credentials.h"

enum { TLS_HANDSHAKE = 22, RECORD_HEADER = 5, RECORD_LIMIT = 16384 };

static credential_list credentials;
static int proxy_link = -1;

void handover_open(const struct gateway_settings *settings)
{
    credentials = credentials_of(settings->credentials);
    proxy_link = settings->handovers;
}

bool handover_watches(uint16_t port)
{
    FOR_EACH(credential, credentials)
        if (credential->port == port)
            return true;
    return false;
}

static enum host_access accept_any(const char *host, uint16_t port)
{
    (void)host, (void)port;
    return HOST_BY_NAME;
}

/* A server at another name's address may hold a wildcard certificate that covers this one. */
static bool leads_to(const struct report *to, const char *host)
{
    struct resolution listed;

    if (!permit_name(host, (uint16_t)to->port) && !permit_listed(&to->address, (uint16_t)to->port))
        return false;
    hosts_resolve(host, &listed);
    for (size_t i = 0; i < listed.count; i++)
        if (IN6_ARE_ADDR_EQUAL(&listed.addresses[i], &to->address))
            return true;
    return strcasecmp(to->name, host) == 0 || leases_include(&to->address, host);
}

static const struct credential *find(const struct report *to, const uint8_t *record, size_t size)
{
    static struct inspector inspector;

    inspector_start(&inspector, accept_any, (uint16_t)to->port, false);
    if (inspector_feed(&inspector, record, size) != INSPECTION_PASSED)
        return NULL;

    size_t length = strlen(inspector.host);
    if (length && inspector.host[length - 1] == '.')
        inspector.host[length - 1] = '\0';
    FOR_EACH(credential, credentials)
        if (credential->port == to->port && strcasecmp(credential->host, inspector.host) == 0)
            return leads_to(to, credential->host) ? credential : NULL;
    return NULL;
}

static int send_sockets(const struct credential *credential, int client, int server)
{
    struct handover handover = {.port = credential->port};
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return -1;
    OWNED_FD int ours = pair[0];
    OWNED_FD int theirs = pair[1];
    snprintf(handover.host, sizeof(handover.host), "%s", credential->host);
    return fd_send(proxy_link, &handover, sizeof(handover), (int[]){client, server, theirs}, 3) < 0
               ? -1
               : fd_take(&ours);
}

/* Whatever is declined carries only the placeholder, so a doubt is safe to decline. */
enum handover_result handover_try(int client, int server, struct report *to, int *proxy)
{
    static uint8_t record[RECORD_HEADER + RECORD_LIMIT];
    ssize_t got = recv(client, record, sizeof(record), MSG_PEEK);
    size_t size = RECORD_HEADER + (got < RECORD_HEADER ? 0 : (size_t)record[3] << 8 | record[4]);

    if (got < 0 ? errno != EAGAIN : !got || record[0] != TLS_HANDSHAKE || size > sizeof(record))
        return HANDOVER_DECLINED;
    /* In TLS the client speaks first. */
    if (got < (ssize_t)size)
        return recv(server, record, 1, MSG_PEEK) < 0 && errno == EAGAIN ? HANDOVER_UNDECIDED
                                                                        : HANDOVER_DECLINED;

    const struct credential *credential = find(to, record, size);
    if (!credential)
        return HANDOVER_DECLINED;
    snprintf(to->name, sizeof(to->name), "%s", credential->host);
    *proxy = send_sockets(credential, client, server);
    return *proxy < 0 ? HANDOVER_FAILED : HANDOVER_DONE;
}

void handover_count(int server, uint64_t *sent, uint64_t *received)
{
    struct tcp_info info = {0};

    getsockopt(server, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof(info)});
    *sent = info.tcpi_bytes_sent - info.tcpi_bytes_retrans;
    *received = info.tcpi_bytes_received;
}
