/* The writable layer of an ephemeral root is mounted nowhere outside the sandbox. The supervisor
 * holds it for `diff` and snapshots, from `create` until `delete`. It holds scratch space too, for
 * checkpoints, but only while the command runs. */
#pragma once

#include "base/loop.h"
#include "supervisor/control.h"

struct supervisor;

struct held_layer {
    int folder;         /* -1 without either */
    int stdio[3];       /* the engine's, for the sandbox that a rollback puts in this one's place */
    struct event guard; /* hangs up if a command that paused the sandbox dies */
};

#define HELD_LAYER_EMPTY \
    { \
        .folder = -1, .stdio = { -1, -1, -1 } \
    }

/* While standard input, output and error are still the engine's. */
void layer_hold(struct supervisor *supervisor, int folder);
/* Answers the request and returns true if it is one about the layer. */
bool layer_answer(struct supervisor *supervisor, const struct control_message *request, int answer);
/* After the command's end: lets go of all else, and returns once the container is deleted. */
void layer_outlive_command(struct supervisor *supervisor);
