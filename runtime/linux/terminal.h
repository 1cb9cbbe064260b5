/* Pseudo-terminals and a process's standard descriptors. */
#pragma once

#include "oci/process.h"

struct terminal {
    int master, slave;
};

/* A new terminal from the devpts below `root`, sized as the process says and owned by its user. */
int terminal_open(int proc, int root, const struct oci_process *process, struct terminal *terminal);
/* Makes the slave the caller's controlling terminal and its standard descriptors. */
int terminal_adopt(const struct terminal *terminal);

/* Gives a standard descriptor to a user if it is a pipe, so that /dev/stderr can be opened. */
void stdio_give_pipe(int fd, uint32_t uid);

/* For a terminal that the runtime relays to its own output. Only the caller's terminal, which the
 * relay makes raw, needs \r\n. A pipe or a file gets \n. */
int terminal_suit_caller(int master);
