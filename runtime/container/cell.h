/* Cells, as the agent program asks for them: see base/cell_protocol.h. */
#pragma once

#include "container/container.h"
#include "supervisor/cell/cell.h"

/* What all the cells of one run of a sandbox share. */
struct cell_host {
    struct container container;
    int keeper; /* a pidfd */
    int plan;   /* the stored plan that `policy` came from, until `update` replaces it */
    struct policy policy;
    struct redact_client redactor;
};

/* 1 if the sandbox runs, and 0 if it does not: an `exec` then wakes it, or says why. */
int cell_host_open(struct cell_host *host, const struct runtime *runtime, const char *id);
/* Adds the frames of the answer to `client->unsent`, unless it fails. */
int cell_host_answer(struct cell_host *host, struct cell_client *client, const struct json *json,
                     const struct frame *code);
