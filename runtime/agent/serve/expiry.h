/* The process that ends sandboxes at their timeouts. It outlives the server for as long as any
 * runs, or until the next server on the same store replaces it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* In the server. `expire` ends what is due, and returns the next such wall time or INT64_MAX. */
pid_t expiry_start(int64_t (*expire)(void));

/* Tells it of a wall time that has been stored in a lease. */
void expiry_announce(int64_t ends);
