#include "stream/relay.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"

enum { CHUNK = 64 << 10, LARGEST_PIPE = 1 << 20, TERMINAL_BACKLOG = 128 << 10 };
/* Past this many bytes, a stream is bulk. */
enum { BULK = 4 << 20 };

/* How long the start of a possible secret is held back, and a stray child is listened to. */
#define HOLD_TIME (100 * MILLISECOND)
#define DRAIN_TIME (100 * MILLISECOND)
/* A cut stream that is quiet for this long gets its tail, but no more often than the second says.
 */
#define QUIET_TIME SECOND
#define TAIL_INTERVAL (60 * SECOND)

static void interrupt(int signal)
{
    (void)signal;
}

int relay_prepare_process(void)
{
    sigset_t alarm;

    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    if (sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL) < 0 ||
        sigprocmask(SIG_UNBLOCK, &alarm, NULL) < 0 || signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        return error_errno("set up signals");
    return 0;
}

/* O_NONBLOCK on the engine's descriptor would reach everyone who shares it, such as the user's
 * shell. Instead, a timer cuts short any read or write that blocks. */
static void limit_blocking(bool on)
{
    const struct timeval patience = {.tv_usec = on ? 20000 : 0};
    int saved = errno;

    setitimer(ITIMER_REAL, &(struct itimerval){patience, patience}, NULL);
    errno = saved;
}

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

bool relay_is_flushed(const struct relay *relay)
{
    return relay->sent == relay->queued;
}

/* Closes what has ended, and tells the loop what to wait for. */
static void settle(struct relay *relay)
{
    bool waiting = relay->sink_full || !relay_is_flushed(relay);

    if (relay->ends_sink && relay->source < 0 && !waiting)
        fd_close(&relay->sink);
    bool resting = relay->phase == RELAY_FLOWING ? waiting || relay->paused
                                                 : relay->phase == RELAY_DRAINED && relay->paused;
    relay->readable.fd = resting ? -1 : relay->source;
    relay->writable.fd = relay->sink;
    relay->writable.wants = waiting ? POLLOUT : 0;
}

static void forget_queue(struct relay *relay)
{
    free(relay->queue);
    relay->queue = NULL;
    relay->sent = relay->queued = relay->capacity = 0;
    relay->sink_full = false;
}

/* The reader is gone. The writer learns of it as it would without us, by SIGPIPE or a hang-up. */
static void lose_sink(struct relay *relay)
{
    fd_close(&relay->sink);
    fd_close(&relay->source);
    forget_queue(relay);
    if (relay->phase == RELAY_DRAINING)
        relay->phase = RELAY_DRAINED;
}

static size_t write_some(struct relay *relay, const char *bytes, size_t size)
{
    limit_blocking(true);
    ssize_t written = write(relay->sink, bytes, size);
    limit_blocking(false);

    if (written > 0) {
        relay->last_write = clock_monotonic();
    } else if (!would_block()) {
        relay->write_error = fd_fault(relay->sink, errno);
        relay->lost += relay->write_error ? size : 0;
        lose_sink(relay);
    }
    return written > 0 ? (size_t)written : 0;
}

static void pass_on(void *context, const char *bytes, size_t size)
{
    struct relay *relay = context;

    if (size == 0 || relay->sink < 0)
        return;
    relay->mid_line = bytes[size - 1] != '\n';
    size_t written = relay_is_flushed(relay) ? write_some(relay, bytes, size) : 0;
    if (written == size || relay->sink < 0)
        return;
    if (relay->queued + size - written > relay->capacity) {
        relay->capacity = 2 * relay->queued + size - written;
        relay->queue = realloc(relay->queue, relay->capacity);
        if (!relay->queue)
            abort();
    }
    memcpy(relay->queue + relay->queued, bytes + written, size - written);
    relay->queued += size - written;
}

static void flush_some(struct relay *relay)
{
    if (!relay_is_flushed(relay)) {
        size_t written = write_some(relay, relay->queue + relay->sent, relay->queued - relay->sent);

        relay->sent += written;
    }
    if (relay_is_flushed(relay))
        forget_queue(relay);
}

static void on_writable(void *context, short ready)
{
    struct relay *relay = context;

    if (ready & (POLLERR | POLLHUP | POLLNVAL))
        lose_sink(relay);
    else
        flush_some(relay);
    settle(relay);
}

static void finish(struct relay *relay)
{
    if (relay->output && relay->phase != RELAY_DRAINED)
        output_finish(relay->output);
    relay->phase = RELAY_DRAINED;
    relay->readable.due = 0;
}

/* With pipes of the usual size, three processes spend most of a bulk stream waking each other. */
static void note_bytes(struct relay *relay, size_t size)
{
    if (relay->carried < BULK && relay->carried + size >= BULK) {
        int usual = fcntl(relay->sink, F_GETPIPE_SZ);

        fcntl(relay->source, F_SETPIPE_SZ, LARGEST_PIPE);
        if (usual > 0 && usual < LARGEST_PIPE && fcntl(relay->sink, F_SETPIPE_SZ, LARGEST_PIPE) > 0)
            relay->usual_sink_size = usual;
    }
    relay->carried += size;
}

bool relay_narrow_sink(struct relay *relay)
{
    if (relay->usual_sink_size &&
        (fcntl(relay->sink, F_SETPIPE_SZ, relay->usual_sink_size) > 0 || errno != EBUSY))
        relay->usual_sink_size = 0;
    return !relay->usual_sink_size;
}

/* Pipe to pipe inside the kernel. False if these bytes or this sink can't take that. */
static bool splice_some(struct relay *relay)
{
    int waiting;

    /* In this order: an exec's secret can be only in what is written after it was stored. */
    if (ioctl(relay->source, FIONREAD, &waiting) < 0 || !output_is_transparent(relay->output))
        return false;
    ssize_t moved =
        splice(relay->source, NULL, relay->sink, NULL, (size_t)waiting, SPLICE_F_NONBLOCK);

    if (moved > 0) {
        output_count(relay->output, (size_t)moved);
        note_bytes(relay, (size_t)moved);
        relay->last_write = clock_monotonic();
    }
    relay->sink_full = moved < 0 && errno == EAGAIN;
    return moved > 0 || relay->sink_full;
}

/* When the tail of a cut stream is due if nothing more comes, or 0. */
static int64_t tail_time(const struct relay *relay)
{
    if (!output_has_tail(relay->output))
        return 0;
    return MAX(relay->last_read + QUIET_TIME,
               relay->last_tail ? relay->last_tail + TAIL_INTERVAL : 0);
}

static void take(struct relay *relay, char *bytes, size_t size)
{
    if (relay->observe)
        relay->observe(relay->observer, bytes, size);
    if (!relay->output) {
        pass_on(relay, bytes, size);
    } else {
        output_write(relay->output, bytes, size);
        note_bytes(relay, size);
        relay->last_read = clock_monotonic();
        if (relay->phase == RELAY_FLOWING)
            relay->readable.due =
                output_is_holding(relay->output) ? relay->last_read + HOLD_TIME : tail_time(relay);
    }
    if (relay->phase != RELAY_DRAINING)
        return;
    if (size < relay->drain_budget)
        relay->drain_budget -= size;
    else
        finish(relay);
}

static void read_some(struct relay *relay)
{
    static char own_room[REDACT_CHUNK];
    size_t room = sizeof(own_room);
    char *bytes = output_room(relay->output, &room) ?: own_room;

    if (relay->may_splice && relay->phase == RELAY_FLOWING && splice_some(relay))
        return;
    limit_blocking(true);
    ssize_t size = read(relay->source, bytes, relay->carried < BULK ? CHUNK : room);
    limit_blocking(false);

    if (size > 0 && relay->phase != RELAY_DRAINED) {
        take(relay, bytes, (size_t)size);
    } else if (size == 0 || (size < 0 && !would_block())) {
        relay->read_error = size < 0 ? fd_fault(relay->source, errno) : 0;
        fd_close(&relay->source);
        finish(relay);
    }
}

static void on_quiet(struct relay *relay)
{
    output_release(relay->output);
    relay->readable.due = tail_time(relay);
    if (relay->readable.due && relay->readable.due <= clock_monotonic()) {
        output_flush_tail(relay->output);
        relay->last_tail = clock_monotonic();
        relay->readable.due = 0;
    }
}

static void on_time(struct relay *relay)
{
    /* Time may have passed only because we, or the sink, were slow. */
    if (relay->source >= 0 && fd_wait_readable(relay->source, 0) > 0)
        relay->readable.due = clock_monotonic() + HOLD_TIME;
    else if (relay->phase == RELAY_DRAINING)
        finish(relay);
    else if (relay->output)
        on_quiet(relay);
}

static void on_readable(void *context, short ready)
{
    struct relay *relay = context;

    if (ready)
        read_some(relay);
    else
        on_time(relay);
    if (relay->on_bytes)
        relay->on_bytes(relay->context);
    settle(relay);
}

void relay_open(struct relay *relay, struct loop *loop, int source, int sink)
{
    *relay = (struct relay){.source = source, .sink = sink};
    loop_add(loop, &relay->readable, on_readable, relay);
    loop_add(loop, &relay->writable, on_writable, relay);
    settle(relay);
}

void relay_connect(struct relay *relay, int source, int sink)
{
    relay->source = source;
    relay->sink = sink;
    settle(relay);
}

int relay_filter(struct relay *relay, const struct policy *policy, struct redact_client *redactor,
                 enum redact_stream stream)
{
    relay->output = output_new(policy, redactor, stream, pass_on, relay);
    return relay->output ? 0 : -1;
}

void relay_pause(struct relay *relay, bool paused)
{
    relay->paused = paused;
    settle(relay);
}

void relay_add_line(struct relay *relay, const char *line, const char *newline)
{
    pass_on(relay, newline, relay->mid_line ? strlen(newline) : 0);
    pass_on(relay, line, strlen(line));
    pass_on(relay, newline, strlen(newline));
    if (relay->output)
        output_note_line(relay->output);
    settle(relay);
}

void relay_restart_budget(struct relay *relay)
{
    if (relay->output && relay->phase == RELAY_FLOWING)
        output_renew(relay->output);
    settle(relay);
}

void relay_drain(struct relay *relay)
{
    if (relay->source < 0) {
        finish(relay);
    } else if (relay->phase == RELAY_FLOWING) {
        int capacity = fcntl(relay->source, F_GETPIPE_SZ);

        /* The writer can have left no more than fits, so this bounds a stray child's flood. */
        relay->drain_budget = capacity > 0 ? (size_t)capacity : TERMINAL_BACKLOG;
        relay->readable.due = clock_monotonic() + DRAIN_TIME;
        relay->phase = RELAY_DRAINING;
    }
    settle(relay);
}

bool relay_is_consumed(const struct relay *relay)
{
    int unread;

    return fcntl(relay->sink, F_GETPIPE_SZ) < 0 || ioctl(relay->sink, FIONREAD, &unread) < 0 ||
           unread == 0;
}

void relay_close_sink(struct relay *relay)
{
    /* A reader that is only dawdling, such as a pager, finds the rest in a larger pipe. */
    if (!relay_is_flushed(relay) && fcntl(relay->sink, F_SETPIPE_SZ, LARGEST_PIPE) > 0)
        flush_some(relay);

    relay->lost += relay->queued - relay->sent;
    fd_close(&relay->sink);
    forget_queue(relay);
    settle(relay);
}
