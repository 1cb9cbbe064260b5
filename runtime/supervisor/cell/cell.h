/* The supervisor of one cell. To the rest of the runtime a cell is an exec, with a deadline,
 * notices and a record, but its code runs in a process that was there before it and stays after it.
 */
#pragma once

#include "base/frame.h"
#include "stream/redact_client.h"
#include "supervisor/cell/driver.h"
#include "supervisor/spawn.h"

/* The socket to the agent program. */
struct cell_client {
    int socket;
    struct buffer received, unsent;
    bool last_cell; /* this process must exit once the cell has ended */
};

struct cell_job {
    struct supervisor_job job; /* its process has the code as its last argument */
    string_list notices;       /* to give at the start */
    struct cell_client *client;
    struct driver *driver;
    struct redact_client *redactor;
};

/* Runs it to its end, and adds its frames to `client->unsent`, the record last. -1 if it has not
 * been started. */
int cell_supervise(const struct cell_job *job);
