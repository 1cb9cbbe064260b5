/* A supervised command's standard streams: pipes, or a terminal. */
#pragma once

#include "policy/plan.h"
#include "stream/input.h"

/* The pipes between a supervisor and its workload, by standard descriptor. -1 where there is none:
 * with a terminal, and for an input that the workload may safely hold itself. Where the caller's
 * output and error are one file, the workload's are one pipe, which keeps their order. */
struct stream_pipes {
    int workload[3], supervisor[3];
};

/* `to_log`: the supervisor will put one log in place of the caller's output and error. */
int stream_pipes_make(const struct policy *policy, bool terminal, bool to_log,
                      struct stream_pipes *pipes);
void stream_pipes_close(int ends[3]);

struct streams {
    struct relay in, out, err; /* `err` is unused where `out` carries both */
    struct input input;
    bool terminal, merged;
    bool to_terminal; /* the workload's own, or just the caller's standard output */
    int held_slave;
    struct event resized;
    int64_t backlog_from, backlog_until; /* when the reader was seen to lag, after the end */
};

/* Both take over the caller's stdio. The first takes the supervisor's ends of the pipes. The second
 * takes the master of the workload's terminal, and returns that of a new one for the engine. */
int streams_open_pipes(struct streams *streams, struct loop *loop, const int ends[3]);
int streams_open_terminal(struct streams *streams, struct loop *loop, int master);
int streams_filter(struct streams *streams, const struct policy *policy,
                   struct redact_client *redactor);
/* Stops or resumes reading. A terminal's input goes on, for Ctrl-C. */
void streams_pause(struct streams *streams, bool paused);

/* Gives the workload's terminal the size of the engine's. */
void streams_resize(const struct streams *streams);
/* Adds a line to standard error. */
void streams_say(struct streams *streams, const char *line);

/* The way out, in order: drain, drained, flushed, close. */
void streams_drain(struct streams *streams);
bool streams_drained(const struct streams *streams);
bool streams_flushed(const struct streams *streams);
bool streams_narrow(struct streams *streams);
bool streams_consumed(const struct streams *streams);
int64_t streams_last_write(const struct streams *streams);
/* Whether a stray child still holds a stream. */
bool streams_held(const struct streams *streams);
