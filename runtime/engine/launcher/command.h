/* One command in a guest, as its launcher sees it: our descriptors, signals and terminal are the
 * command's. */
#pragma once

#include "engine/launcher/launcher.h"
#include "engine/launcher/session.h"

struct guest_command {
    const struct engine_job *job;
    struct session session;
    struct event signals, orders, limits;
};

/* Queues all that the guest needs to start it. The session owns the socket. */
int guest_command_open(struct guest_command *command, const struct engine_job *job,
                       struct loop *loop, int socket);
/* Turns the loop until the session is done. */
int guest_command_run(struct guest_command *command, struct loop *loop);
/* Ends as the command did. If the guest has not said how, `loss` says what became of the engine. */
_Noreturn void guest_command_conclude(struct guest_command *command, const char *loss);
