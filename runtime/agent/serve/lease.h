/* What the server stores of each sandbox and snapshot that a client made: a folder with a
 * lease.json. A snapshot's lease is a copy of its sandbox's, under a new id. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "oci/schema.h"

enum lease_kind { LEASE_SANDBOX, LEASE_SNAPSHOT };

enum lease_state {
    LEASE_STARTING,
    LEASE_RUNNING, /* or, of a snapshot, complete */
    LEASE_FROZEN,  /* paused, with its processes */
    LEASE_SAVED,   /* paused: only a snapshot of its files is left */
};

struct lease {
    /* The client's name for it. Some routes come with no token, so all but its start is secret. */
    const char *id;
    const char *token;
    const char *template;
    uint32_t state;
    string_list env; /* NAME=VALUE, for every command and cell */
    string_map metadata;
    int64_t started, ends; /* wall times */
    /* What was left of the policy's `timeout` at the wall time `resumed`. */
    int64_t time_left, resumed;
    bool pause_at_end, pause_drops_memory, auto_resume;
    optional_bool internet;
    struct json *network; /* as the client wrote it, or NULL */
    /* Of a snapshot. */
    const char *name, *source;
    bool has_memory;

    /* Not stored. */
    const char *sandbox; /* the runtime's id */
    const char *path;
    const char *folder; /* in `path`, for the routes inside the sandbox */
    int lock;
};
typedef LIST(struct lease) lease_list;

/* Makes the store, and removes what a crash left half made. */
int leases_prepare(void);

/* Gives it an id, a token and a folder, and stores and locks it. EDQUOT at the limit. */
int lease_add(enum lease_kind kind, struct lease *lease);
/* ENOENT for any text that is not the id of one. */
int lease_read(enum lease_kind kind, const char *id, struct lease *lease);
/* Takes the lock that each change needs, and reads it again. EAGAIN unless `wait`. */
int lease_lock(struct lease *lease, bool wait);
void lease_unlock(struct lease *lease);
int lease_write(const struct lease *lease);
/* For a lease whose files must outlast a crash of the machine. */
int lease_flush(const struct lease *lease);
int lease_remove(struct lease *lease);
/* All that can be read. */
lease_list leases_list(enum lease_kind kind);

int lease_parse(const char *text, size_t size, struct lease *lease);
