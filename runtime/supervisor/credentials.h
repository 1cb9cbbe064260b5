/* The supervisor's side of the credential proxy, which the first container in a network namespace
 * runs for all of them. For each request it hands the proxy the file that holds a value: the
 * operator's, or one in memory. */
#pragma once

#include "base/loop.h"
#include "supervisor/control.h"

struct supervisor;

struct value_file {
    const char *name;
    int fd;
};

struct held_proxy {
    pid_t pid; /* or 0 */
    struct event reports;
    int handovers; /* the gateway's end, or -1 */
    LIST(struct value_file) values;
};

/* Returns once the sandbox's bundles are written. Does nothing where there is no credential. */
int credentials_start(struct supervisor *supervisor);
/* Answers CONTROL_CREDENTIAL. */
void credentials_answer(struct supervisor *supervisor, const struct control_message *request,
                        int answer);
/* Takes the proxy's last reports and ends it. Safe to repeat. */
void credentials_stop(struct supervisor *supervisor);
