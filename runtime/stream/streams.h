/* A supervised command's standard streams: pipes, or a terminal. */
#pragma once

#include "policy/plan.h"
#include "stream/relay.h"

/* The pipes between a supervisor and its workload, by standard descriptor. -1 where there is none:
 * with a terminal, and for an input that the workload may safely hold itself. */
struct stream_pipes {
    int workload[3], supervisor[3];
};

int stream_pipes_make(bool terminal, struct stream_pipes *pipes);
void stream_pipes_close(int ends[3]);

struct streams {
    struct relay in, out, err; /* a terminal has no `err` */
    bool terminal;
    int held_slave;
    struct event resized;
    int64_t backlog_from, backlog_until; /* when the reader was seen to lag, after the end */
};

/* Both take over the caller's stdio. The first takes the supervisor's ends of the pipes. The second
 * takes the master of the workload's terminal, and returns that of a new one for the engine. */
int streams_open_pipes(struct streams *streams, struct loop *loop, const int ends[3]);
int streams_open_terminal(struct streams *streams, struct loop *loop, int master);
int streams_filter(struct streams *streams, const struct policy *policy, const struct plan *plan);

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
