/* A `run` or `exec` that doesn't detach plays the engine: it forwards signals, relays a terminal,
 * and waits for the exit. */
#pragma once

#include "backend/backend.h"

/* Before the launch. From here on a signal waits for the process, rather than ending us. */
int foreground_prepare(struct oci_process *process, bool subreaper);

/* Returns the exit code. `notify` is a socket for notify_forward, or -1. */
int foreground_wait(struct launched *launched, int notify);
