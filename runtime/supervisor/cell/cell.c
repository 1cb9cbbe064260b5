#include "supervisor/cell/cell.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/cell_protocol.h"
#include "base/clock.h"
#include "base/text.h"
#include "record/store.h"
#include "supervisor/cell/filter.h"
#include "supervisor/client.h"
#include "supervisor/deadline.h"
#include "supervisor/network_attempts.h"
#include "supervisor/overflow.h"

/* From the interrupt to the kill, and how long the possible start of a secret is held back. */
#define INTERRUPT_PATIENCE (2 * SECOND)
#define HOLD_TIME (100 * MILLISECOND)

enum { UNSENT_LIMIT = 32 << 20, BACKLOG_LIMIT = 512, DEADLINE_EXIT_CODE = 124 };

struct cell {
    struct supervisor supervisor;
    const struct cell_job *job;
    struct cell_filter filter;
    struct buffer received, unsent; /* the driver's */
    struct event client, driver;
    uint64_t cpu_before;
    bool over, cancelled, killed;
};

static void note_stop(struct supervisor *supervisor, enum end_reason reason)
{
    if (!supervisor->stopped)
        supervisor->reason = reason;
    supervisor->stopped = true;
}

static void kill_interpreter(struct cell *cell, enum end_reason reason)
{
    note_stop(&cell->supervisor, reason);
    driver_kill(cell->job->driver);
    cell->over = cell->killed = true;
}

static void interrupt(struct cell *cell, enum end_reason reason)
{
    struct supervisor *supervisor = &cell->supervisor;

    if (!supervisor->stopped)
        supervisor->patience.due = clock_monotonic() + INTERRUPT_PATIENCE;
    note_stop(supervisor, reason);
    buffer_free(&cell->unsent);
    shutdown(cell->driver.fd, SHUT_WR);
}

static void on_deadline(void *cell, short ready)
{
    (void)ready;
    interrupt(cell, END_TIMEOUT);
}

/* An interpreter that has not begun this cell is running another, which has its own deadline. */
static void on_patience(void *context, short ready)
{
    struct cell *cell = context;

    (void)ready;
    if (cell->filter.begun)
        kill_interpreter(cell, END_SIGNALED);
    cell->over = true;
}

static void on_client(void *context, short ready)
{
    struct cell *cell = context;
    struct cell_client *client = cell->job->client;

    if (!(ready & ~POLLOUT))
        return;
    /* All that a client may send now is CELL_CANCEL. */
    if (buffer_receive(&client->received, client->socket) <= 0)
        cell->client.fd = -1;
    buffer_free(&client->received);
    cell->cancelled = true;
    interrupt(cell, END_SIGNALED);
}

static bool overflow_kills(const struct cell *cell)
{
    const struct cell_filter *filter = &cell->filter;

    return filter->policy->on_overflow == OVERFLOW_KILL &&
           (output_counts(filter->out).overflowed || output_counts(filter->err).overflowed);
}

static void on_driver(void *context, short ready)
{
    struct cell *cell = context;
    struct cell_filter *filter = &cell->filter;

    if (!ready) {
        output_release(filter->out);
        output_release(filter->err);
    }
    if (!(ready & ~POLLOUT))
        return;
    if (buffer_receive(&cell->received, cell->driver.fd) <= 0) {
        /* A driver drops a cell that was interrupted before its turn. */
        filter->died = filter->begun || !cell->supervisor.stopped;
        filter->status = SIGKILL;
        cell->over = true;
    } else if (cell_filter_take(filter, &cell->received) < 0 && !filter->redactor->lost) {
        supervisor_notice(&cell->supervisor, "the interpreter was killed: it sent %s",
                          error_message());
        kill_interpreter(cell, END_SIGNALED);
    } else if (filter->redactor->lost || overflow_kills(cell)) {
        kill_interpreter(cell, END_OUTPUT);
    }
    cell->over |= filter->ended;
    if (output_is_holding(filter->out) || output_is_holding(filter->err))
        cell->driver.due = clock_monotonic() + HOLD_TIME;
}

static void hear_notice(struct cell *cell, const struct control_message *notice)
{
    /* These two are counted here, over the time of the cell alone. */
    if (!text_equal(notice->key, "memory") && !text_equal(notice->key, "pids"))
        violation_hear(&cell->supervisor, notice->key, notice->detail, notice->text);
    if (notice->value != END_DISK && notice->value != END_TIMEOUT)
        return;
    cell->supervisor.ends_with_sandbox = true;
    note_stop(&cell->supervisor, (enum end_reason)notice->value);
}

static void on_request(void *context, short ready)
{
    struct cell *cell = context;
    struct control_message request;
    OWNED_FD int answer = -1;

    (void)ready;
    if (control_receive(cell->supervisor.requests.fd, &request, &answer, 1) <= 0)
        return;
    if (request.kind == CONTROL_NOTICE) {
        hear_notice(cell, &request);
    } else if (request.kind == CONTROL_PAUSED || request.kind == CONTROL_RESUMED) {
        deadline_pause(&cell->supervisor, request.kind == CONTROL_PAUSED);
    } else if (request.kind == CONTROL_SIGNAL) {
        driver_signal(cell->job->driver, request.value);
    } else if (request.kind == CONTROL_KILL) {
        /* `kill --exec` waits for this process. */
        cell->job->client->last_cell = true;
        kill_interpreter(cell, END_SIGNALED);
    }
    if (answer >= 0)
        control_answer(answer, 0, NULL, 0);
}

static int listen_for_requests(struct cell *cell)
{
    static struct process_id self;
    struct supervisor *supervisor = &cell->supervisor;

    if (!self.pid && process_identify(getpid(), &self) < 0)
        return -1;
    supervisor->socket_name = control_socket_name(self);
    supervisor->requests.fd =
        socket_bind(supervisor->job.state_dir, supervisor->socket_name, SOCK_DGRAM | SOCK_NONBLOCK);
    return supervisor->requests.fd;
}

static void queue_code(struct cell *cell)
{
    const struct supervisor_job *job = &cell->job->job;
    const char *sandbox = arena_printf("%s %s", job->id, job->created);
    const char *code = job->process->args.items[job->process->args.count - 1];
    struct buffer parts = {0};

    buffer_add(&parts, sandbox, strlen(sandbox) + 1);
    FOR_EACH(variable, job->process->env)
        buffer_add(&parts, *variable, strlen(*variable) + 1);
    buffer_add(&parts, code, strlen(code));
    frame_add(&cell->unsent, CELL_CODE, parts.bytes, parts.end);
    buffer_free(&parts);
}

static int begin(struct cell *cell)
{
    struct supervisor *supervisor = &cell->supervisor;
    struct loop *loop = &supervisor->loop;
    struct cgroup_usage before = {0};

    loop_add(loop, &supervisor->requests, on_request, cell);
    loop_add(loop, &cell->driver, on_driver, cell);
    loop_add(loop, &cell->client, on_client, cell);
    loop_add(loop, &supervisor->deadline, on_deadline, cell);
    loop_add(loop, &supervisor->patience, on_patience, cell);
    cell->driver.fd = cell->job->driver->socket;
    cell->client.fd = cell->job->client->socket;
    if (cell_filter_open(&cell->filter, &supervisor->policy, supervisor->redactor,
                         &cell->job->client->unsent) < 0 ||
        listen_for_requests(cell) < 0 || supervisor_record_open(supervisor) < 0)
        return -1;
    supervisor->streams.out = (struct relay){-1, -1, .output = cell->filter.out};
    supervisor->streams.err = (struct relay){-1, -1, .output = cell->filter.err};
    cgroup_usage(supervisor->job.cgroup, &before);
    supervisor->limits.oom_kills = before.oom_kills.value;
    supervisor->limits.refused_forks = before.refused_forks.value;
    cell->cpu_before = before.cpu_nanoseconds.value;
    network_attempts_restart();
    supervisor_record_start(supervisor);
    FOR_EACH(notice, cell->job->notices)
        supervisor_notice(supervisor, "%s", *notice);
    deadline_start(supervisor);
    queue_code(cell);
    return 0;
}

static short events_for(struct buffer *unsent, int socket)
{
    buffer_send_or_end(unsent, socket);
    return buffer_size(unsent) ? POLLOUT : 0;
}

static void relay_frames(struct cell *cell)
{
    struct buffer *to_client = &cell->job->client->unsent;

    /* The cancellation may have come in one read with the code. */
    if (buffer_size(&cell->job->client->received))
        on_client(cell, POLLIN);
    while (!cell->over) {
        cell->client.wants = (short)(POLLIN | events_for(to_client, cell->client.fd));
        cell->driver.wants = (short)((buffer_size(to_client) < UNSENT_LIMIT ? POLLIN : 0) |
                                     events_for(&cell->unsent, cell->driver.fd));
        if (loop_turn(&cell->supervisor.loop) < 0)
            kill_interpreter(cell, END_SIGNALED);
    }
}

/* The main command's supervisor looks at the volumes once a second, which a cell need not last. */
static void hear_last_notices(struct cell *cell)
{
    const struct supervisor_job *job = &cell->supervisor.job;
    OWNED_FD int measuring = -1;

    if (cell->filter.status)
        supervisor_ask((struct supervisor_address){job->state_dir, job->main_supervisor},
                       CONTROL(CONTROL_DISK), &measuring);
    for (int i = 0; i < BACKLOG_LIMIT && fd_wait_readable(cell->supervisor.requests.fd, 0) > 0; i++)
        on_request(cell, POLLIN);
}

static void find_reason(struct cell *cell)
{
    struct supervisor *supervisor = &cell->supervisor;
    int status = cell->killed ? SIGKILL : cell->filter.status;

    limits_sample(supervisor);
    supervisor->limits.usage.cpu_nanoseconds.value -= cell->cpu_before;
    if (supervisor->stopped && !cell->killed && !cell->filter.died)
        status = SIGINT;
    if (!supervisor->stopped)
        supervisor->reason = status == SIGKILL && supervisor->limits.oom_seen_at ? END_MEMORY
                             : WIFSIGNALED(status)                               ? END_SIGNALED
                                                                                 : END_EXITED;
    supervisor->ending.value = status;
}

static void explain_results(struct cell *cell)
{
    struct supervisor *supervisor = &cell->supervisor;
    const struct output_counts *counts = &cell->filter.results;
    struct json *results = json_set(supervisor->job.cell, "results", json_new(JSON_OBJECT));

    json_set(results, "bytes", json_uint(counts->bytes));
    json_set(results, "droppedBytes", json_uint(counts->dropped));
    json_set(results, "redactions", json_uint(counts->redactions));
    if (counts->redactions)
        violation_report(supervisor, "redact", "results", counts->redactions,
                         arena_printf("%" PRIu64 " %s in the results overwritten with *: %s",
                                      counts->redactions,
                                      counts->redactions == 1 ? "value" : "values",
                                      violation_setting(supervisor, "redact")));
    if (counts->dropped)
        violation_report(supervisor, "output", "results", 1,
                         arena_printf("%" PRIu64 " bytes of the value, outputs or error were "
                                      "dropped at %s: show less, or write it to a file",
                                      counts->dropped, violation_setting(supervisor, "output")));
}

static void explain_state(struct cell *cell)
{
    struct supervisor *supervisor = &cell->supervisor;
    bool died = cell->killed || cell->filter.died;

    if (cell->filter.restarted)
        supervisor_notice(supervisor, "this cell ran in a new interpreter: the earlier one's state "
                                      "is lost, since it ended or its memory was not saved");
    if (died)
        supervisor_notice(supervisor,
                          "the interpreter %s, so its state is lost: the next cell "
                          "starts with no variables or imports",
                          WIFSIGNALED(supervisor->ending.value) ? "was killed" : "has exited");
    else if (supervisor->stopped)
        supervisor_notice(supervisor, "%s",
                          cell->filter.begun
                              ? "the cell was interrupted, and the interpreter keeps its state"
                              : "the cell did not run: the interpreter was busy with another");
    json_set(supervisor->job.cell, "stateLost", json_bool(died || cell->filter.restarted));
    json_set(supervisor->job.cell, "interpreterDied", json_bool(died));
    if (died)
        driver_kill(cell->job->driver);
    /* A client that cancels may not read this result, so then the next cell tells of the loss. */
    if (died && !cell->cancelled && !supervisor->ends_with_sandbox)
        driver_forget(cell->job->driver);
}

static void conclude(struct cell *cell)
{
    struct supervisor *supervisor = &cell->supervisor;

    supervisor->ended_at = clock_monotonic();
    output_finish(cell->filter.out);
    output_finish(cell->filter.err);
    hear_last_notices(cell);
    find_reason(cell);
    if (cell->job->driver->in_guest && !supervisor->job.plan->engine.has_network &&
        supervisor->ending.value)
        supervisor->engine.network_tried = engine_ask(cell->job->driver->root, ENGINE_ASK_NETWORK);
    network_attempts_explain(supervisor);
    overflow_explain(supervisor);
    explain_results(cell);
    if (supervisor->reason == END_TIMEOUT && !supervisor->ends_with_sandbox)
        deadline_explain(supervisor);
    explain_state(cell);

    int status = supervisor->ending.value;
    int exit_code = supervisor->reason == END_TIMEOUT             ? DEADLINE_EXIT_CODE
                    : supervisor->reason == END_OUTPUT && !status ? LOST_OUTPUT_EXIT_CODE
                                                                  : process_exit_code(status);
    const char *record = json_format(supervisor_record_close(supervisor, exit_code), false);
    frame_add(&cell->job->client->unsent, CELL_RECORD, record, strlen(record));
    cell->job->client->last_cell |= supervisor->redactor->lost;
    /* A redactor's counts never go back to zero. */
    if (output_counts(cell->filter.out).redactions || output_counts(cell->filter.err).redactions)
        redact_client_stop(supervisor->redactor);
}

int cell_supervise(const struct cell_job *job)
{
    struct cell *cell = arena_alloc(sizeof(*cell));
    struct supervisor *supervisor = &cell->supervisor;

    cell->job = job;
    supervisor->job = job->job;
    supervisor->job.is_exec = true;
    supervisor->job.exec_id = record_new_exec_id();
    supervisor->policy = *job->job.policy;
    supervisor->job.policy = &supervisor->policy;
    supervisor->redactor = job->redactor;

    int result = begin(cell);
    if (result == 0) {
        relay_frames(cell);
        conclude(cell);
    }
    if (supervisor->requests.fd >= 0)
        unlinkat(job->job.state_dir, supervisor->socket_name, 0);
    fd_close(&supervisor->requests.fd);
    violations_free(&supervisor->violations);
    cell_filter_close(&cell->filter);
    buffer_free(&cell->received);
    buffer_free(&cell->unsent);
    return result;
}
