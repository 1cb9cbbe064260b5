/* Watches of a folder: as a stream, or through a watcher, a process that keeps the events until the
 * client comes for them. A watcher ends when it is removed, or with its sandbox. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/serve/envd/routes.h"
#include "agent/serve/envd/terms.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

#define WATCHERS "watchers"

enum { BACKLOG_LIMIT = 4 << 20, ID_LENGTH = 16 };
/* A request to a watcher. The first is answered with a file of events, one on each line. */
enum { WATCHER_TAKE = 'T', WATCHER_REMOVE = 'R' };

struct watch {
    struct guest_link link;
    bool with_entries;
};

/* Returns once changes are being noticed. */
static int watch_open(const struct rpc *rpc, struct watch *watch)
{
    const char *path = "";
    bool recursive = false;
    struct envelope begun;

    *watch = (struct watch){0};
    if (message_text(rpc->message, "path", &path) < 0 ||
        message_bool(rpc->message, "recursive", &recursive) < 0 ||
        message_bool(rpc->message, "includeEntry", &watch->with_entries) < 0 ||
        terms_start_guest(&watch->link, rpc->lease, rpc->user,
                          WORDS("watch", path, recursive ? "true" : "false")) < 0)
        return -1;

    int more = guest_next(&watch->link, &begun);
    return more > 0 ? 0 : more < 0 ? -1 : error_new("the watch ended at once");
}

/* A FilesystemEvent, or NULL. */
static struct json *watch_next(struct watch *watch)
{
    static const char *const types[] = {"CREATE", "WRITE", "REMOVE", "RENAME", "CHMOD"};
    struct envelope message;
    struct file_entry entry;
    int more = guest_next(&watch->link, &message);

    if (more == 0)
        error_new("the watch has ended");
    if (more <= 0 || file_entry_parse(&message, &entry) < 0)
        return NULL;

    struct json *event = message_with("name", json_string(entry.name));
    FOR_EACH_IN_ARRAY(type, types)
        if (text_equal(*type, entry.event))
            json_set(event, "type", json_string(arena_printf("EVENT_TYPE_%s", *type)));
    if (watch->with_entries && entry.exists)
        json_set(event, "entry", filesystem_entry_json(&entry));
    return event;
}

int watch_stream(struct rpc *rpc)
{
    struct watch watch;

    if (watch_open(rpc, &watch) < 0)
        return -1;
    rpc->keepalive = message_with("keepalive", json_new(JSON_OBJECT));

    int result = rpc_send(rpc, message_with("start", json_new(JSON_OBJECT)));
    while (result == 0 && rpc_await(rpc, watch.link.from, POLLIN) == 0) {
        struct arena_block *mark = arena_mark();
        struct json *event = watch_next(&watch);

        result = event ? rpc_send(rpc, message_with("filesystem", event)) : -1;
        arena_release(mark);
    }
    guest_close(&watch.link);
    return -1;
}

static int keep_event(struct watch *watch, int backlog)
{
    struct arena_block *mark = arena_mark();
    const struct json *event = watch_next(watch);
    const char *line = event ? json_format(event, false) : NULL;
    int result = line ? fd_write_all(backlog, line, strlen(line)) : -1;

    arena_release(mark);
    return lseek(backlog, 0, SEEK_CUR) > BACKLOG_LIMIT ? -1 : result;
}

/* 0 once it is removed. */
static int keep_events(struct watch *watch, int listener)
{
    struct pollfd watched[] = {{watch->link.from, POLLIN, 0}, {listener, POLLIN, 0}};
    OWNED_FD int backlog = memfd_create("events", MFD_CLOEXEC);

    while (backlog >= 0 && poll(watched, ARRAY_SIZE(watched), -1) > 0) {
        char request = 0;

        if (watched[0].revents && keep_event(watch, backlog) < 0)
            return -1;
        /* Events that are on their way go into this answer. */
        if (!watched[1].revents || fd_wait_readable(watch->link.from, 0) > 0)
            continue;

        OWNED_FD int peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (read(peer, &request, 1) != 1 || fd_send(peer, &request, 1, &backlog, 1) < 0)
            continue;
        if (request == WATCHER_REMOVE)
            return 0;
        fd_close(&backlog);
        backlog = memfd_create("events", MFD_CLOEXEC);
    }
    return -1;
}

/* The watcher starts the guest itself, since a call ends with the process that made it. */
static int run_watcher(const struct rpc *rpc, int folder, const char *id, int listener, int report)
{
    struct watch watch;

    process_reset_signals();
    signal(SIGPIPE, SIG_IGN);

    int result = watch_open(rpc, &watch);
    struct error cause = error_save();
    fd_send(report, &cause, result < 0 ? sizeof(cause) : 1, NULL, 0);
    close(report);
    if (result == 0)
        result = keep_events(&watch, listener);
    unlinkat(folder, id, 0);
    close(listener);
    if (watch.link.call > 0)
        guest_close(&watch.link);
    return result;
}

int watcher_create(struct rpc *rpc, struct json *reply)
{
    const char *id = arena_printf("%08x%08x", arc4random(), arc4random());
    OWNED_FD int folder = terms_folder(rpc->lease, WATCHERS);
    OWNED_FD int listener = folder < 0 ? -1 : socket_bind(folder, id, SOCK_SEQPACKET);
    struct error cause;
    int ends[2];

    if (listener < 0)
        return -1;
    if (listen(listener, SOMAXCONN) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("prepare a watcher");

    OWNED_FD int report = ends[0];
    pid_t pid = process_fork_detached("agentsbx-watch", (int[]){folder, listener, ends[1]}, 3);
    if (pid == 0)
        _exit(run_watcher(rpc, folder, id, listener, ends[1]) < 0);
    close(ends[1]);

    ssize_t size = fd_receive(report, &cause, sizeof(cause), NULL, 0);
    if (size == sizeof(cause)) {
        error_restore(&cause);
        return -1;
    }
    json_set(reply, "watcherId", json_string(id));
    return size == 1 ? 0 : error_new("the watcher could not be started");
}

/* Returns the watcher's backlog. */
static int ask_watcher(const struct rpc *rpc, char request)
{
    OWNED_FD int folder = terms_folder(rpc->lease, WATCHERS);
    const char *id;
    int backlog = -1;

    if (folder < 0 || message_required(rpc->message, "watcherId", &id) < 0)
        return -1;

    bool valid = strlen(id) == ID_LENGTH && strspn(id, "0123456789abcdef") == ID_LENGTH;
    OWNED_FD int peer = valid ? socket_connect(folder, id, SOCK_SEQPACKET) : -1;
    if (peer < 0 || fd_send(peer, &request, 1, NULL, 0) < 0 ||
        fd_receive(peer, &request, 1, &backlog, 1) != 1 || backlog < 0)
        return error_as(ENOENT,
                        "watcher %s not found: it was removed, or had %d MiB of events unread",
                        text_printable(id), BACKLOG_LIMIT >> 20);
    return backlog;
}

int watcher_events(struct rpc *rpc, struct json *reply)
{
    OWNED_FD int backlog = ask_watcher(rpc, WATCHER_TAKE);
    struct json *events = json_set(reply, "events", json_new(JSON_ARRAY));
    const char *text = backlog < 0 || lseek(backlog, 0, SEEK_SET) < 0
                           ? NULL
                           : file_read_fd(backlog, BACKLOG_LIMIT, NULL);

    if (!text)
        return -1;

    string_list lines = text_split(text, "\n");
    FOR_EACH(line, lines) {
        struct json *event = json_parse(*line, strlen(*line), false);

        if (!event)
            return -1;
        json_append(events, event);
    }
    return 0;
}

int watcher_remove(struct rpc *rpc, struct json *reply)
{
    OWNED_FD int backlog = ask_watcher(rpc, WATCHER_REMOVE);

    (void)reply;
    return backlog < 0 ? -1 : 0;
}
