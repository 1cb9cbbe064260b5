/* The first half of a command's end: the kill, and the news that the workload has gone. */
#pragma once

#include "base/clock.h"
#include "supervisor/supervisor.h"

/* For the keeper to report a kill or to exit. */
#define KEEPER_PATIENCE (5 * SECOND)

void keeper_order(const struct supervisor *supervisor, enum keeper_kind kind, int value);
/* Sends SIGCONT: the workload can stop a keeper that is not PID 1. */
void keeper_wake(const struct supervisor *supervisor);

/* Kills every process of the command. The first reason stands. */
void supervisor_stop(struct supervisor *supervisor, enum end_reason reason);
void supervisor_note_end(struct supervisor *supervisor, struct keeper_message ending);
/* Whether the keepers of execs that were stopped with the sandbox still need time to exit. */
bool supervisor_awaits_execs(struct supervisor *supervisor);
/* Ends the command without a kill, which CRIU is about to do. */
void supervisor_note_checkpoint(struct supervisor *supervisor);
