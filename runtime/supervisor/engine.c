#include "supervisor/engine.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/safepath.h"
#include "base/text.h"
#include "supervisor/supervisor.h"

/* A guest may still be booting, under emulation. */
enum { BACKLOG_LIMIT = 64, CONNECT_MILLISECONDS = 60000, ANSWER_MILLISECONDS = 10000 };

static void on_report(void *context, short ready)
{
    struct supervisor *supervisor = context;
    struct engine_watch *engine = &supervisor->engine;
    struct engine_report report;

    (void)ready;
    if (recv(engine->reports.fd, &report, sizeof(report), MSG_DONTWAIT) != sizeof(report) ||
        supervisor->phase > PHASE_DRAINING) {
        fd_close(&engine->reports.fd);
        return;
    }
    if (report.kind == ENGINE_FAILED || report.kind == ENGINE_LOST)
        snprintf(engine->cause, sizeof(engine->cause), "%.*s", (int)sizeof(report.text) - 1,
                 report.text);
    engine->failed |= report.kind == ENGINE_FAILED;
    engine->ended |= report.kind == ENGINE_ENDED;
    engine->lost |= report.kind == ENGINE_LOST;
    engine->network_tried |= report.kind == ENGINE_NETWORK_TRIED;
    if (report.kind == ENGINE_CPU)
        engine->cpu = (optional_uint){report.value, true};
    if (report.kind == ENGINE_PEAK_MEMORY)
        engine->peak_memory = (optional_uint){report.value, true};
    if (report.kind == ENGINE_PIDS_REFUSED || report.kind == ENGINE_MEMORY_KILLED) {
        engine->told_of_limits = true;
        limits_report(supervisor, report.kind == ENGINE_MEMORY_KILLED ? (uint32_t)report.value : 0,
                      report.kind == ENGINE_PIDS_REFUSED ? (uint32_t)report.value : 0);
    }
}

void engine_watch(struct supervisor *supervisor, int socket)
{
    loop_add(&supervisor->loop, &supervisor->engine.reports, on_report, supervisor);
    supervisor->engine.reports.fd = socket;
}

void engine_order(const struct supervisor *supervisor, enum engine_kind kind, uint64_t value)
{
    const struct engine_report order = {.kind = kind, .value = value};

    if (supervisor->job.plan->engine.has_guest)
        send(supervisor->engine.reports.fd, &order, sizeof(order), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void engine_catch_up(struct supervisor *supervisor)
{
    const struct event *reports = &supervisor->engine.reports;

    for (int i = 0; reports->handle && i < BACKLOG_LIMIT && fd_wait_readable(reports->fd, 0) > 0;
         i++)
        on_report(supervisor, POLLIN);
}

void engine_explain(struct supervisor *supervisor)
{
    const struct engine_watch *engine = &supervisor->engine;
    bool vanished = supervisor->job.plan->engine.has_guest && supervisor->started &&
                    !engine->ended && supervisor->ending.value == SIGKILL;

    if (!(engine->failed || engine->lost || vanished) || supervisor->stopped ||
        supervisor->reason == END_MEMORY)
        return;
    if (engine->failed)
        supervisor->reason = END_START_FAILED;
    violation_report(
        supervisor, "isolation", engine->failed ? "engine failed" : "engine lost", 1,
        arena_printf("%s: the engine of %s %s: %s", engine->failed ? "not started" : "stopped",
                     violation_setting(supervisor, "isolation"),
                     engine->failed ? "failed" : "was lost",
                     *engine->cause ? text_printable(engine->cause) : "its launcher was killed"));
}

string_list engine_self_reported(const struct supervisor *supervisor)
{
    const struct engine_watch *engine = &supervisor->engine;
    string_list fields = {0};

    if (!supervisor->job.plan->engine.has_guest || !supervisor->ended_at)
        return fields;
    if ((engine->ended || supervisor->job.cell) && !supervisor->stopped && !engine->out_of_memory)
        fields = text_split("reason exitCode signal", " ");
    if (engine->cpu.set)
        LIST_APPEND(fields, "cpuSeconds");
    if (engine->peak_memory.set)
        LIST_APPEND(fields, "peakMemoryBytes");
    if (engine->told_of_limits || engine->network_tried)
        LIST_APPEND(fields, "violations");
    return fields;
}

static int ask_launcher(int root, const char *path, int signal)
{
    struct engine_connect request = {.signal = signal};
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    OWNED_FD int top = openat(root, "..", O_PATH | O_CLOEXEC);
    /* The engine can write to its own folder, so no link there may lead out of its root. */
    OWNED_FD int file = safepath_open(top, ENGINE_CONNECT_SOCKET, O_PATH);
    OWNED_FD int stream = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    char connected = 0;

    snprintf(request.path, sizeof(request.path), "%s", path);
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", fd_path(file, NULL));
    if (file >= 0 && connect(stream, &address, sizeof(address)) == 0 &&
        send(stream, &request, sizeof(request), MSG_NOSIGNAL) > 0 &&
        fd_wait_readable(stream, signal ? ANSWER_MILLISECONDS : CONNECT_MILLISECONDS) > 0 &&
        read(stream, &connected, 1) == 1 && connected)
        return fd_take(&stream);
    return error_new("nothing listens at %s in the guest", path);
}

int engine_connect(int root, const char *path)
{
    return ask_launcher(root, path, 0);
}

void engine_signal(int root, const char *path, int signal)
{
    int stream = ask_launcher(root, path, signal);

    fd_close(&stream);
}

bool engine_ask(int root, enum engine_request_kind question)
{
    OWNED_FD int stream = ask_launcher(root, "", question);

    return stream >= 0;
}
