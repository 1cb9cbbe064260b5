#include "agent/serve/serve.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/invocation.h"
#include "agent/serve/address.h"
#include "agent/serve/dispatch.h"
#include "agent/serve/expiry.h"
#include "agent/serve/key.h"
#include "agent/serve/life.h"
#include "agent/serve/parser.h"
#include "agent/serve/settings.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "base/process.h"

#define DEFAULT_ADDRESS "127.0.0.1:49982"

/* A request's process may go on after its connection has closed. */
enum { CONNECTION_LIMIT = 1024, REQUEST_LIMIT = 2 * CONNECTION_LIMIT };

struct children {
    pid_t pids[REQUEST_LIMIT];
    size_t count;
};

static struct {
    int listener, signals;
    int calls[2]; /* parsers send each request's socket to the first */
    struct children parsers, requests;
    pid_t expiry;
} server;

static int64_t expire_one(struct lease *lease)
{
    if (!life_is_due(lease))
        return lease->state == LEASE_RUNNING ? lease->ends : INT64_MAX;

    int result = lease_lock(lease, false);
    if (result == 0 && life_is_due(lease) && (result = life_expire(lease)) < 0)
        log_warning("end %s: %s", lease->sandbox, error_message());
    lease_unlock(lease);
    if (result < 0)
        return error_number() == ENOENT ? INT64_MAX : clock_wall() + SECOND;
    return life_is_due(lease) || life_is_paused(lease) ? INT64_MAX : lease->ends;
}

static int64_t expire_leases(void)
{
    lease_list leases = leases_list(LEASE_SANDBOX);
    int64_t next = INT64_MAX;

    FOR_EACH(lease, leases) {
        int64_t ends = expire_one(lease);

        next = MIN(next, ends);
    }
    return next;
}

/* The child keeps only the two descriptors, and gets signals again. */
static pid_t fork_child(const char *name, struct children *children, int first, int second)
{
    pid_t pid = fork();

    if (pid > 0)
        children->pids[children->count++] = pid;
    if (pid != 0)
        return pid;
    prctl(PR_SET_NAME, name);
    sigprocmask(SIG_SETMASK, &(sigset_t){0}, NULL);
    if (fd_close_others(3, (int[]){first, second}, 2) < 0)
        _exit(1);
    return 0;
}

static void refuse_connection(int client)
{
    static const char answer[] =
        "HTTP/1.1 429 Too Many Requests\r\nContent-Type: application/json\r\n"
        "Connection: close\r\n\r\n"
        "{\"code\":429,\"message\":\"this server has its limit of 1024 connections: close "
        "some\"}\n";

    send(client, answer, strlen(answer), MSG_DONTWAIT);
    shutdown(client, SHUT_WR);
    /* Closing with unread bytes would reset the connection. MSG_TRUNC drops them unseen. */
    recv(client, NULL, 1 << 20, MSG_DONTWAIT | MSG_TRUNC);
}

static void accept_connection(void)
{
    OWNED_FD int client = accept4(server.listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (client < 0)
        return;

    pid_t pid = server.parsers.count < CONNECTION_LIMIT
                    ? fork_child("agentsbx-http", &server.parsers, client, server.calls[1])
                    : -1;
    if (pid < 0)
        refuse_connection(client);
    if (pid != 0)
        return;
    parser_run(client, server.calls[1]);
    log_error("%s", error_message());
    _exit(1);
}

static void accept_request(void)
{
    OWNED_FD int socket = -1;
    char mark;

    if (fd_receive(server.calls[0], &mark, sizeof(mark), &socket, 1) <= 0 || socket < 0 ||
        server.requests.count == REQUEST_LIMIT ||
        fork_child("agentsbx-route", &server.requests, socket, -1) != 0)
        return;
    dispatch_request(socket);
    _exit(0);
}

static void forget(struct children *children, pid_t pid)
{
    for (size_t i = 0; i < children->count; i++)
        if (children->pids[i] == pid)
            children->pids[i] = children->pids[--children->count];
}

static int reap_children(void)
{
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;) {
        forget(&server.parsers, pid);
        forget(&server.requests, pid);
        if (pid == server.expiry && (server.expiry = expiry_start(expire_leases)) < 0)
            return -1;
    }
    return 0;
}

static int serve_until_signal(void)
{
    struct pollfd watched[] = {
        {server.signals, POLLIN, 0}, {server.calls[0], POLLIN, 0}, {server.listener, POLLIN, 0}};
    struct signalfd_siginfo signal;

    for (;;) {
        if (TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), -1)) < 0)
            return error_errno("wait for clients");
        if (watched[0].revents && read(server.signals, &signal, sizeof(signal)) > 0) {
            if (signal.ssi_signo != SIGCHLD)
                return 0;
            if (reap_children() < 0)
                return -1;
        }
        if (watched[1].revents)
            accept_request();
        if (watched[2].revents)
            accept_connection();
    }
}

static int check_key(const char *url)
{
    (void)url;
    return key_read(serve_settings.key_file) ? 0 : -1;
}

static int announce(const char *url)
{
    const char *key = key_read(serve_settings.key_file);

    if (!key || leases_prepare() < 0)
        return -1;
    if (dprintf(STDOUT_FILENO,
                "export E2B_API_URL='%s'\nexport E2B_SANDBOX_URL='%s'\nexport E2B_API_KEY=%s\n",
                url, url, key) < 0)
        return error_errno("cannot write to standard output");
    return 0;
}

/* For a step that reads a key or token, which must not stay in the memory that parsers inherit.
 * Returns 1 if it failed and has said why. */
static int in_child(int (*step)(const char *), const char *url)
{
    pid_t pid = fork();
    int status;

    if (pid == 0) {
        if (step(url) == 0)
            _exit(0);
        log_error("%s", error_message());
        _exit(1);
    }
    if (pid < 0 || process_reap(pid, &status) < 0)
        return error_errno("start the server");
    return status != 0;
}

static int lock_store(void)
{
    OWNED_FD int store = dir_make(AT_FDCWD, serve_settings.store, 0700);

    if (store < 0)
        return -1;
    if (flock(store, LOCK_EX | LOCK_NB) < 0)
        return error_new("another server uses the key file %s: stop it, or give this one its own "
                         "with --key-file",
                         serve_settings.key_file);
    return fd_take(&store);
}

static int open_channels(void)
{
    sigset_t signals = {0};

    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    if (sigprocmask(SIG_BLOCK, &signals, NULL) < 0 ||
        (server.signals = signalfd(-1, &signals, SFD_CLOEXEC)) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, server.calls) < 0)
        return error_errno("start the server");
    return 0;
}

int serve_main(void)
{
    const char *address = flag_value(invocation.flags, "listen") ?: DEFAULT_ADDRESS, *url;
    int result;

    if (parser_load_library() < 0 || (server.listener = address_listen(address, &url)) < 0 ||
        serve_settings_read() < 0)
        return -1;
    if ((result = in_child(check_key, url)))
        return result;

    OWNED_FD int store = lock_store();
    if (store < 0 || open_channels() < 0 || (server.expiry = expiry_start(expire_leases)) < 0)
        return -1;
    return in_child(announce, url) ?: serve_until_signal();
}
