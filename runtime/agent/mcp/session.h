/* The server's one sandbox, and what its workers share about it. A janitor process deletes the
 * sandbox and its snapshots when the server ends, even by SIGKILL. A draft stays. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SNAPSHOT_LIMIT = 16, SNAPSHOT_NAME_LIMIT = 64 };

struct session_snapshot {
    char name[SNAPSHOT_NAME_LIMIT + 1]; /* the model's; empty in a free slot */
    unsigned serial;                    /* 0 in a free slot */
    bool has_memory;
};

/* In the server, before its first worker. It starts the janitor, and no sandbox. */
int session_open(void);
/* In the server: returns once the janitor has finished. */
void session_close(void);

/* Makes the sandbox, if there is none yet or it has ended. */
int session_start(void);
/* That the sandbox was replaced, for the first call that asks; otherwise NULL. */
const char *session_take_news(void);

/* A number that no other caller gets, from 1 up. */
unsigned session_serial(void);
/* Whether `run` has found that the sandbox has no bash. */
_Atomic bool *session_lacks_bash(void);

/* Replaces a snapshot of that name. `remarks` gets the runtime's warnings. */
int session_snapshot(const char *name, struct session_snapshot *taken, const char **remarks);
int session_rollback(const char *name, struct session_snapshot *restored);
