/* The life of a leased sandbox. Each call needs the lease's lock, and stores what it changes. */
#pragma once

#include "agent/serve/lease.h"

/* Each of these takes a new lease from lease_add, and removes it on failure. */
int life_start(struct lease *lease, string_list try_flags, int64_t timeout);
/* From the snapshot that life_save made for `saved`. `tighten` has global flags of the runtime. */
int life_start_from(struct lease *lease, const struct lease *saved, string_list tighten,
                    int64_t timeout);

/* Saves the sandbox into the folder of the snapshot's lease: with its memory where CRIU can. */
int life_save(const struct lease *lease, struct lease *snapshot);

/* How long it may still run under the policy. */
int64_t life_time_left(const struct lease *lease);
/* It ends that long from now, or when the policy's time is up. */
int life_set_timeout(struct lease *lease, int64_t timeout);

bool life_is_paused(const struct lease *lease);
int life_pause(struct lease *lease, bool keep_memory);
int life_resume(struct lease *lease, int64_t timeout);
int life_end(struct lease *lease);

/* Whether its time is up, and what then happens: it ends, or pauses if the client chose that. */
bool life_is_due(const struct lease *lease);
int life_expire(struct lease *lease);
