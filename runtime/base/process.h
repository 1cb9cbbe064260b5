/* Processes, held by pidfd so that a reused pid is never signalled. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/list.h"

/* A pid and the clock tick at which its process started: together they name it until a reboot. */
struct process_id {
    pid_t pid;
    uint64_t start_time;
};

/* /proc/PID/stat, and a number from it, counted as in proc(5). */
int process_read_stat(pid_t pid, string_list *stat);
int process_stat_field(string_list stat, size_t field, uint64_t *value);

/* 0 if the process has gone. */
pid_t process_parent(pid_t pid);
/* Whether it has gone, is exiting, or has a SIGKILL pending. */
bool process_is_dying(pid_t pid);

int process_identify(pid_t pid, struct process_id *id);
/* A pidfd, or -1 with ESRCH if that process has ended, even if nobody has reaped it. */
int process_open(struct process_id id);

int process_pidfd(pid_t pid);
int process_signal(int pidfd, int signal);

/* Like fork, with CLONE_ flags. With a cgroup v2 folder in `*cgroup`, the child starts inside it;
 * where the kernel can't do that, `*cgroup` becomes -1 and the child must move itself. */
pid_t process_clone(uint64_t flags, int *cgroup);

/* Like fork. The child has a session of its own, every signal blocked, no log, /dev/null for its
 * standard streams, and no other descriptor but those in `kept`. */
pid_t process_fork_detached(const char *name, const int *kept, size_t count);

/* Waits for a child and gives its wait status. */
int process_reap(pid_t pid, int *status);
/* The status as a shell reports it: the exit code, or 128 + the signal. */
int process_exit_code(int status);
/* For a command that exited with 0, but some of whose standard output was lost. */
enum { LOST_OUTPUT_EXIT_CODE = 123 };
/* For a message: "killed by SIGKILL", or else the words and the exit code. Arena memory. */
const char *process_describe_end(const char *words, int status);

/* Default handlers and an empty mask, as a program expects to find them. */
void process_reset_signals(void);

/* Whether we are in a user namespace other than the host's. */
bool process_in_user_namespace(void);

/* Keeps a child that is to work beside us off our processor. If the others are busy at the fork, it
 * would wait on ours until we sleep. */
void process_move_aside(pid_t child);
