/* A sandbox's volumes are mounted nowhere outside it. The supervisor holds their backing and the
 * sandbox's root from `create` until `delete`, for `diff`, `cp`, snapshots and checkpoints. */
#pragma once

#include "base/loop.h"
#include "base/volume.h"
#include "supervisor/client.h"

struct supervisor;

/* The value of a CONTROL_LAYER is the index of a volume, or this. A supervisor of an
 * earlier release has one volume, and answers with it whatever the value. */
enum { LAYER_ROOT = -1 };

struct held_layer {
    int backing;        /* its top, or -1 without volumes */
    int root, mounts;   /* the sandbox's root, and the namespace that keeps the mounts below it */
    int stdio[3];       /* the engine's, for the sandbox that a rollback puts in this one's place */
    int reserve;        /* for backing_fit_host */
    bool host_is_short; /* so less than `disk` can be written */
    bool deleted;
    pid_t switcher; /* the child of layer_suit_bulk, or 0 before there is one */
    struct event fit;
    struct event guard; /* hangs up if a command that paused the sandbox dies */
};

#define HELD_LAYER_EMPTY \
    { \
        .backing = -1, .root = -1, .mounts = -1, .reserve = -1, .stdio = { -1, -1, -1 } \
    }

/* While standard input, output and error are still the engine's. */
void layer_hold(struct supervisor *supervisor, int backing);
/* Once the keeper is in the sandbox's root. */
void layer_keep_root(struct supervisor *supervisor);
/* Moves an ext4 that has grown to direct I/O, once. */
void layer_suit_bulk(struct supervisor *supervisor);
/* CONTROL_LAYER, CONTROL_GUARD and CONTROL_STDIO. */
void layer_answer(struct supervisor *supervisor, const struct control_message *request, int answer);
/* After the command's end: lets go of all else, and returns once the container is deleted. */
void layer_outlive_command(struct supervisor *supervisor);
