/* The main launcher of a sandbox that has a guest. */
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "engine/launcher/command.h"
#include "engine/launcher/confine.h"

/* From the end of the main session to that of the engine, which says more about the cause. */
enum { ENGINE_EXIT_MILLISECONDS = 1000 };
/* The other way round: for the frames that the guest sent before. */
#define LAST_FRAMES_TIME (200 * MILLISECOND)

struct server {
    struct guest_engine *engine;
    struct guest_command command;
    struct event sessions, connections, parts[ENGINE_PARTS], children, last_frames;
    const struct engine_part *ended;
    int status; /* of that part */
};

static int open_session(const struct guest_engine *engine)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("make a socket pair");

    OWNED_FD int ours = ends[0];
    OWNED_FD int theirs = ends[1];
    return engine->attach(engine->context, theirs) < 0 ? -1 : fd_take(&ours);
}

/* The launcher of an exec finds its session closed if this fails. */
static void on_session(void *context, short ready)
{
    struct server *server = context;
    OWNED_FD int stream = accept4(server->sessions.fd, NULL, NULL, SOCK_CLOEXEC);

    (void)ready;
    if (stream >= 0)
        server->engine->attach(server->engine->context, stream);
}

static _Noreturn void relay_connection(int client, int socket)
{
    static struct session session;
    static struct loop loop;
    struct engine_connect request;
    const int kept[] = {client, socket};
    bool answered = false;

    if (fd_close_others(0, kept, ARRAY_SIZE(kept)) < 0 ||
        recv(client, &request, sizeof(request), MSG_WAITALL) != sizeof(request))
        _exit(1);
    fcntl(client, F_SETFL, O_NONBLOCK);
    host_session_open(&session, &loop, socket);
    link_send(&session.link, SESSION_CONNECT, &request, sizeof(request));
    link_add_lane(&session.link, 0, client, true, true);
    do {
        /* Before the lane's first write, which takes another turn. */
        if (!answered && session.phase != SESSION_OPENING)
            answered = send(client, &(char){(char)!session.failed}, 1, MSG_NOSIGNAL) > 0;
        link_prepare(&session.link);
    } while (!host_session_is_done(&session) && loop_turn(&loop) == 0);
    _exit(0);
}

static void on_connection(void *context, short ready)
{
    struct server *server = context;
    OWNED_FD int client = accept4(server->connections.fd, NULL, NULL, SOCK_CLOEXEC);
    OWNED_FD int socket = client < 0 ? -1 : open_session(server->engine);

    (void)ready;
    if (socket >= 0 && fork() == 0)
        relay_connection(client, socket);
    server->children.due = clock_monotonic() + SECOND;
}

/* One part's end makes the others exit, in any order. The gravest is the cause, and among clean
 * exits that of the first part. */
static int gravity(int status)
{
    return WIFSIGNALED(status) ? 2 : status != 0;
}

static void reap_children(void *context, short ready)
{
    struct server *server = context;
    int status;

    (void)ready;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (size_t i = 0; i < ENGINE_PARTS; i++) {
            if (server->engine->parts[i].pid != pid)
                continue;
            fd_close(&server->parts[i].fd);
            if (server->ended && gravity(status) <= gravity(server->status) &&
                (i || server->status))
                continue;
            server->ended = &server->engine->parts[i];
            server->status = status;
            server->last_frames.due = clock_monotonic() + LAST_FRAMES_TIME;
        }
    }
}

static void give_up(void *context, short ready)
{
    struct link *link = &((struct server *)context)->command.session.link;

    (void)ready;
    link->closed = true;
    fd_close(&link->event.fd);
}

static int watch(struct server *server, const struct engine_job *job)
{
    struct guest_engine *engine = server->engine;

    loop_add(&engine->loop, &server->sessions, on_session, server);
    loop_add(&engine->loop, &server->connections, on_connection, server);
    loop_add(&engine->loop, &server->children, reap_children, server);
    loop_add(&engine->loop, &server->last_frames, give_up, server);
    for (size_t i = 0; i < ENGINE_PARTS; i++) {
        loop_add(&engine->loop, &server->parts[i], reap_children, server);
        if (engine->parts[i].pid && (server->parts[i].fd = process_pidfd(engine->parts[i].pid)) < 0)
            return -1;
    }
    server->sessions.fd = (int)job->socket;
    server->connections.fd = socket_bind(AT_FDCWD, ENGINE_CONNECT_SOCKET, SOCK_STREAM);
    if (server->connections.fd < 0)
        return -1;
    return listen(server->connections.fd, SOMAXCONN) < 0 ? error_errno("listen") : 0;
}

static void await_a_part(struct server *server)
{
    struct pollfd parts[ENGINE_PARTS];

    for (size_t i = 0; i < ENGINE_PARTS; i++)
        parts[i] = (struct pollfd){server->parts[i].fd, POLLIN, 0};
    if ((!server->ended || (!server->status && server->parts[0].fd >= 0)) &&
        poll(parts, ENGINE_PARTS, ENGINE_EXIT_MILLISECONDS) > 0)
        reap_children(server, POLLIN);
}

static const char *describe_loss(const struct server *server)
{
    const struct guest_engine *engine = server->engine;

    if (!server->ended)
        return "the guest ended the session before the command's end";
    if (WIFSIGNALED(server->status))
        return arena_printf("%s was killed by signal %d", server->ended->name,
                            WTERMSIG(server->status));

    const char *words =
        engine->last_words(engine->context, (size_t)(server->ended - engine->parts));
    return arena_printf("%s exited with code %d%s%.250s", server->ended->name,
                        WEXITSTATUS(server->status), text_empty(words) ? "" : ": ", words ?: "");
}

int launcher_serve(const struct engine_job *job, struct guest_engine *engine)
{
    static struct server server;
    const struct session *session = &server.command.session;
    int socket = open_session(engine);

    server.engine = engine;
    if (socket < 0 || guest_command_open(&server.command, job, &engine->loop, socket) < 0 ||
        watch(&server, job) < 0 || launcher_confine() < 0 ||
        guest_command_run(&server.command, &engine->loop) < 0)
        return -1;
    if (session->phase == SESSION_OVER || session->link.malformed)
        guest_command_conclude(&server.command, NULL);
    await_a_part(&server);

    const char *cause = session->phase == SESSION_OPENING && engine->diagnose
                            ? engine->diagnose(engine->context)
                            : NULL;
    if (cause)
        return error_new("%s", cause);
    guest_command_conclude(&server.command, describe_loss(&server));
}
