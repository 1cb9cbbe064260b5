/* A command's standard input: when it starts the output budget afresh, and how a pipe is offered to
 * a command that may never read it. */
#pragma once

#include "stream/relay.h"

enum escape_state { ESCAPE_NONE, ESCAPE_START, ESCAPE_CSI, ESCAPE_PRIVATE_CSI, ESCAPE_STRING };

struct input {
    struct relay *relay;
    int terminal;   /* the workload's, or -1 */
    bool caught_up; /* since the last request, the command was seen to have read all its input */
    enum escape_state escape;

    struct event offer;
    int source, sink; /* until the relay gets them, and then -1 */
    int usual_size;   /* of the sink */
    size_t offered;
};

/* Takes both descriptors for the relay, which is open and has none. The first piece of a pipe stays
 * in it until the command has read it, so a loop of commands doesn't eat its own list. */
void input_open(struct input *input, struct loop *loop, struct relay *relay, int source, int sink);
/* The command has ended. */
void input_close(struct input *input);

/* Call it before any output is passed on, since that may prompt the next request. */
void input_note_output(struct input *input);
/* Whether these bytes of input complete a new request: a line, or on a terminal any typed key. */
bool input_renews(struct input *input, const char *bytes, size_t size);
