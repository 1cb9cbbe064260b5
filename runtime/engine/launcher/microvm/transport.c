/* The host's end of the serial port. It reads what the guest sends, so it is a process of its own,
 * with no privilege and a handful of system calls. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "engine/launcher/confine.h"
#include "engine/launcher/microvm/parts.h"
#include "engine/mux.h"

enum { KVM_BOOT_SECONDS = 30, EMULATED_BOOT_SECONDS = 600 };

struct transport {
    struct mux mux;
    /* The launcher's socket for sessions, and then a listener for each port of `ingress`. */
    struct pollfd sources[MUX_OTHERS];
    uint16_t ports[MUX_OTHERS];
    size_t count;
};

static int listen_at(const char *address, const char *port)
{
    uint16_t number = htons((uint16_t)strtoul(port, NULL, 10));
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = number};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = number};
    bool is_six = inet_pton(AF_INET6, address, &six.sin6_addr) == 1;
    OWNED_FD int listener =
        socket(is_six ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    inet_pton(AF_INET, address, &four.sin_addr);
    if (listener < 0 ||
        (is_six && setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){1}, sizeof(int)) < 0) ||
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0 ||
        (is_six ? bind(listener, &six, sizeof(six)) : bind(listener, &four, sizeof(four))) < 0 ||
        listen(listener, SOMAXCONN) < 0)
        return error_errno("ingress: listen on port %s of %s", port, address);
    return fd_take(&listener);
}

static int add_listeners(struct transport *transport, const struct engine_job *job)
{
    string_list words = text_split(microvm_setting(job, MICROVM_LISTENERS) ?: "", ",/");

    for (size_t i = 0; i + 2 < words.count && transport->count < MUX_OTHERS; i += 3) {
        int listener = listen_at(words.items[i], words.items[i + 1]);

        if (listener < 0)
            return -1;
        transport->ports[transport->count] = (uint16_t)strtoul(words.items[i + 2], NULL, 10);
        transport->sources[transport->count++].fd = listener;
    }
    return 0;
}

static int take_stream(struct transport *transport, size_t source)
{
    int from = transport->sources[source].fd, socket = -1;

    if (transport->ports[source] != MUX_SESSION)
        socket = accept4(from, NULL, NULL, SOCK_CLOEXEC);
    else if (fd_receive(from, &(char){0}, 1, &socket, 1) <= 0)
        return error_new("the launcher has gone");
    if (socket >= 0)
        mux_attach(&transport->mux, socket, transport->ports[source]);
    return 0;
}

/* Sessions are taken during the boot too: `disk` suspects a descriptor that stays in a socket. */
static int turn(struct transport *transport, int milliseconds)
{
    size_t count = mux_can_attach(&transport->mux) ? transport->count : 0;

    for (size_t i = 0; i < count; i++)
        transport->sources[i].events = POLLIN;
    if (mux_turn(&transport->mux, transport->sources, count, milliseconds) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (transport->sources[i].revents && mux_can_attach(&transport->mux) &&
            take_stream(transport, i) < 0)
            return -1;
    return 0;
}

/* No turn counts for more than a second, since the clock runs on through a `pause`. */
static int await_boot(struct transport *transport, bool emulated)
{
    int limit = emulated ? EMULATED_BOOT_SECONDS : KVM_BOOT_SECONDS;

    for (int64_t waited = 0; !transport->mux.ready;) {
        int64_t before = clock_monotonic();

        if (waited >= limit * SECOND)
            return error_new(
                "the guest did not boot in %d s%s", limit,
                emulated
                    ? ": a stall of qemu can leave an emulated guest with no timer, so try again"
                    : ": this host's KVM may not run ordinary guests, so use isolation=gvisor");
        if (turn(transport, 1000) < 0)
            return -1;

        int64_t took = clock_monotonic() - before;
        waited += took < SECOND ? took : SECOND;
    }
    return 0;
}

static _Noreturn void serve(struct transport *transport, bool emulated, int log)
{
    if (launcher_confine() == 0 && await_boot(transport, emulated) == 0)
        while (turn(transport, -1) == 0)
            continue;
    if (error_number() == EPROTO)
        error_wrap("the guest broke the protocol");
    /* A closed port follows from qemu's end, which is the one to report. */
    if (error_number() == EPIPE)
        poll(&(struct pollfd){.fd = transport->sources[0].fd}, 1, -1);
    fd_write_all(log, error_message(), strlen(error_message()));
    _exit(1);
}

pid_t transport_start(const struct engine_job *job, int port, int sessions, int log)
{
    static struct transport transport;
    int kept[MUX_OTHERS + 2] = {port, log};

    transport.mux.port = port;
    transport.sources[transport.count++].fd = sessions;
    if (add_listeners(&transport, job) < 0)
        return -1;
    for (size_t i = 0; i < transport.count; i++)
        kept[2 + i] = transport.sources[i].fd;

    pid_t pid = process_fork_detached("agentsbx-serial", kept, 2 + transport.count);
    if (pid == 0)
        serve(&transport, text_equal(microvm_setting(job, MICROVM_ACCELERATOR), "tcg"), log);
    for (size_t i = 1; i < transport.count; i++)
        fd_close(&transport.sources[i].fd);
    return pid;
}
