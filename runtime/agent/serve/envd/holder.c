#include "agent/serve/envd/holder.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/serve/envd/launch.h"
#include "agent/serve/envd/message.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"

/* The places in the holder's poll. */
enum { KEEPER, SOCKET, OUT, ERR, FIRST_PEER, PEER_LIMIT = 64, PLACES = FIRST_PEER + PEER_LIMIT };

struct holder {
    int folder;
    bool terminal;
    struct launched_command command;
    int fds[PLACES];
    bool attached[PLACES];
    int exit_code; /* once fds[KEEPER] is closed */
};

/* The holder's first message to its starter. */
struct start_report {
    uint64_t pid; /* 0 with an error */
    struct error error;
};

static const char *file_name(uint64_t pid, const char *suffix)
{
    return arena_printf("%" PRIu64 "%s", pid, suffix);
}

static void withdraw(struct holder *holder)
{
    unlinkat(holder->folder, file_name(holder->command.pid, HOLDER_DESCRIPTION), 0);
    unlinkat(holder->folder, file_name(holder->command.pid, HOLDER_SOCKET), 0);
    fd_close(&holder->fds[SOCKET]);
}

static int publish(struct holder *holder, struct json *description)
{
    uint64_t pid = holder->command.pid;

    /* A holder that was killed may have left the same names. */
    withdraw(holder);
    holder->fds[SOCKET] =
        socket_bind(holder->folder, file_name(pid, HOLDER_SOCKET), SOCK_SEQPACKET);
    if (holder->fds[SOCKET] < 0)
        return -1;
    if (listen(holder->fds[SOCKET], SOMAXCONN) < 0)
        return error_errno("listen for the command's clients");
    json_set(description, "pid", json_uint(pid));
    json_set(description, "execId", json_string(holder->command.exec_id));

    const char *text = json_format(description, false);
    return file_replace(holder->folder, file_name(pid, HOLDER_DESCRIPTION), text, strlen(text),
                        0600);
}

static void drop_peer(struct holder *holder, int place)
{
    fd_close(&holder->fds[place]);
    holder->attached[place] = false;
}

static void broadcast(struct holder *holder, const void *message, size_t size)
{
    for (int place = FIRST_PEER; place < PLACES; place++)
        if (holder->attached[place] && fd_send(holder->fds[place], message, size, NULL, 0) < 0)
            drop_peer(holder, place);
}

static void pass_output(struct holder *holder, int place)
{
    static char message[1 + HOLDER_CHUNK];
    ssize_t size = read(holder->fds[place], message + 1, HOLDER_CHUNK);

    message[0] = holder->terminal ? HOLDER_TERMINAL : place == OUT ? HOLDER_STDOUT : HOLDER_STDERR;
    if (size > 0)
        broadcast(holder, message, 1 + (size_t)size);
    else if (size == 0 || errno != EAGAIN || holder->fds[KEEPER] < 0)
        fd_close(&holder->fds[place]);
}

static void admit(struct holder *holder)
{
    OWNED_FD int peer = accept4(holder->fds[SOCKET], NULL, NULL, SOCK_CLOEXEC);

    for (int place = FIRST_PEER; place < PLACES && peer >= 0; place++)
        if (holder->fds[place] < 0)
            holder->fds[place] = fd_take(&peer);
}

static void answer(struct holder *holder, int place)
{
    int *input = &holder->command.input;
    char request;

    if (holder->attached[place] || read(holder->fds[place], &request, 1) != 1) {
        drop_peer(holder, place);
        return;
    }
    if (request == HOLDER_CLOSE_INPUT)
        fd_close(input);
    holder->attached[place] = true;
    if (fd_send(holder->fds[place], &request, 1, input,
                request == HOLDER_LEND_INPUT && *input >= 0) < 0 ||
        request != HOLDER_ATTACH)
        drop_peer(holder, place);
}

static void reap(struct holder *holder)
{
    int status = SIGKILL;

    process_reap(holder->command.keeper, &status);
    holder->exit_code = process_exit_code(status);
    fd_close(&holder->fds[KEEPER]);
    fd_close(&holder->command.input);
    withdraw(holder);
}

/* Output is read only while every listener has room, so that sending it never blocks. */
static int take_turn(struct holder *holder)
{
    struct pollfd watched[PLACES];
    bool room = true, ended = holder->fds[KEEPER] < 0;

    for (int place = 0; place < PLACES; place++)
        watched[place] =
            (struct pollfd){holder->attached[place] ? holder->fds[place] : -1, POLLOUT, 0};
    if (poll(watched, PLACES, 0) < 0)
        return -1;
    for (int place = 0; place < PLACES; place++) {
        bool full = holder->attached[place] && !watched[place].revents;

        watched[place] = (struct pollfd){holder->fds[place], POLLIN | (full ? POLLOUT : 0), 0};
        room &= !full;
    }
    if (!room)
        watched[OUT].fd = watched[ERR].fd = -1;
    if (poll(watched, PLACES, room && ended ? 0 : -1) < 0)
        return -1;

    for (int place = FIRST_PEER; place < PLACES; place++)
        if (watched[place].revents & ~POLLOUT)
            answer(holder, place);
    for (int place = OUT; place <= ERR; place++)
        if (watched[place].fd >= 0 && (watched[place].revents || ended))
            pass_output(holder, place);
    if (watched[SOCKET].revents)
        admit(holder);
    if (watched[KEEPER].revents)
        reap(holder);
    return 0;
}

static int begin(struct holder *holder, const struct holder_job *job)
{
    if (launch_command(holder->folder, job, &holder->command) < 0)
        return -1;
    holder->fds[OUT] = holder->command.out;
    holder->fds[ERR] = holder->command.err;
    holder->fds[KEEPER] = process_pidfd(holder->command.keeper);
    if (holder->fds[KEEPER] >= 0 && publish(holder, job->description) == 0)
        return 0;

    /* Nobody could reach the command. */
    kill(holder->command.keeper, SIGKILL);
    withdraw(holder);
    return -1;
}

static int hold(int folder, const struct holder_job *job, int starter)
{
    struct holder holder = {folder, .terminal = job->terminal};
    struct start_report report = {0};

    process_reset_signals();
    signal(SIGPIPE, SIG_IGN);
    memset(holder.fds, -1, sizeof(holder.fds));
    holder.fds[FIRST_PEER] = starter;
    holder.attached[FIRST_PEER] = true;
    if (begin(&holder, job) == 0)
        report.pid = holder.command.pid;
    else
        report.error = error_save();
    broadcast(&holder, &report, sizeof(report));
    if (!report.pid)
        return -1;
    while (holder.fds[KEEPER] >= 0 || holder.fds[OUT] >= 0 || holder.fds[ERR] >= 0)
        if (take_turn(&holder) < 0 && errno != EINTR)
            return -1;
    broadcast(&holder, (uint8_t[]){HOLDER_EXIT, (uint8_t)holder.exit_code}, 2);
    return 0;
}

int holder_start(int folder, const struct holder_job *job, uint64_t *pid)
{
    struct start_report report;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("make a socket pair");

    OWNED_FD int ours = ends[0];
    pid_t holder = process_fork_detached("agentsbx-holder", (int[]){folder, ends[1]}, 2);
    if (holder == 0)
        _exit(hold(folder, job, ends[1]) < 0);
    close(ends[1]);
    if (holder < 0)
        return -1;
    if (fd_receive(ours, &report, sizeof(report), NULL, 0) != sizeof(report))
        return error_new("the command's holder died as it started");
    if (!report.pid) {
        error_restore(&report.error);
        return -1;
    }
    *pid = report.pid;
    return fd_take(&ours);
}

int holder_ask(int folder, uint64_t pid, enum holder_message request, int *lent)
{
    OWNED_FD int peer = socket_connect(folder, file_name(pid, HOLDER_SOCKET), SOCK_SEQPACKET);
    char kind = (char)request;

    if (peer < 0 || fd_send(peer, &kind, 1, NULL, 0) < 0 ||
        fd_receive(peer, &kind, 1, lent, lent ? 1 : 0) != 1)
        return error_as(ENOENT, "process with pid %" PRIu64 " not found", pid);
    return fd_take(&peer);
}
