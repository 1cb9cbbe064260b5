/* Carries one stream from a source to a sink without ever holding up the loop. While the sink is
 * slow the source is not read, so the writer waits and our memory stays flat. */
#pragma once

#include <stdbool.h>

#include "base/loop.h"
#include "stream/output.h"

enum relay_phase {
    RELAY_FLOWING,
    RELAY_DRAINING, /* the writer has ended: we take what it left */
    RELAY_DRAINED,  /* what still comes is from a stray child, and is discarded */
};

struct relay {
    int source, sink;      /* owned, or -1 once closed */
    struct output *output; /* NULL to pass every byte on as it is */
    bool may_splice;       /* nothing is ever added to this stream, so we needn't see its bytes */
    bool ends_sink;        /* the source's end closes the sink, as standard input wants */
    /* If set, these are called before the bytes of each read are passed on, and after. */
    void (*observe)(void *observer, const char *bytes, size_t size);
    void (*on_bytes)(void *context);
    void *observer, *context;
    bool cut_announced;

    enum relay_phase phase;
    struct event readable, writable;
    size_t drain_budget;
    uint64_t carried;
    int usual_sink_size; /* while the sink is a pipe that we have widened */
    bool sink_full, mid_line, paused;
    int64_t last_read, last_write, last_tail;
    char *queue; /* bytes from `sent` to `queued` wait for the sink */
    size_t sent, queued, capacity;
    size_t lost;                 /* what the sink had not taken when it failed or was closed */
    int read_error, write_error; /* the errno that ended the stream, unless its peer just left */
};

/* Once in each process that relays. */
int relay_prepare_process(void);

/* Takes both descriptors, either of which may be -1. Others may share them, so their flags are left
 * alone. */
void relay_open(struct relay *relay, struct loop *loop, int source, int sink);
/* The same for a relay that was opened with neither. */
void relay_connect(struct relay *relay, int source, int sink);
int relay_filter(struct relay *relay, const struct policy *policy, struct redact_client *redactor,
                 enum redact_stream stream);
/* While it is paused the source is read only to drain it. */
void relay_pause(struct relay *relay, bool paused);

/* Adds a line of our own, starting a new line first if need be. */
void relay_add_line(struct relay *relay, const char *line, const char *newline);
/* Passes on the marker and tail of a capped stream, and starts its budget afresh. */
void relay_restart_budget(struct relay *relay);

/* The writer has ended. Soon after, whatever the sink does, the phase is RELAY_DRAINED. */
void relay_drain(struct relay *relay);
bool relay_is_flushed(const struct relay *relay);
/* Gives a widened sink its size back. False while the reader has more than that still to take. */
bool relay_narrow_sink(struct relay *relay);
/* Whether the sink's reader has taken all that we wrote. */
bool relay_is_consumed(const struct relay *relay);
void relay_close_sink(struct relay *relay);
