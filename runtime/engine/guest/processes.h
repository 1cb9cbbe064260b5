/* Finding the guest's processes, through its /proc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The parent of the sessions' processes. */
void processes_set_spawner(pid_t pid);

/* Leaves out each child that `spared` names, with its descendants. `spared` may be NULL. */
void processes_signal_descendants(pid_t ancestor, int signal, bool (*spared)(pid_t child));
/* All but the agent and its sessions. */
void processes_signal_workload(int signal);
bool processes_workload_is_empty(void);
/* Moves the RLIMIT_NPROC of each of those that has the old one, or one above the new. */
void processes_limit_workload(uint64_t old, uint64_t new);
/* The process groups whose leaders have the text as an argument. Returns how many. */
int processes_signal_by_argument(const char *text, int signal);
/* The session whose process has that name, or 0. */
pid_t processes_find_session(const char *name);
