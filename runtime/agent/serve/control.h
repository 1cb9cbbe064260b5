/* The routes of E2B's control API. The key has been checked. A route that returns -1 without an
 * answer gets one from its error: see `status_of_error` in dispatch.c. */
#pragma once

#include "agent/serve/http.h"
#include "agent/serve/lease.h"

/* `id` is the part of the path that names a sandbox or snapshot, or NULL. */
typedef int control_route(struct http_request *request, const char *id);

control_route route_create, route_inspect, route_connect, route_timeout, route_refresh, route_pause,
    route_network, route_kill;                                   /* sandboxes.c */
control_route route_list, route_list_snapshots;                  /* listing.c */
control_route route_snapshot, route_fork, route_delete_snapshot; /* snapshots.c */

/* What the routes share, in control.c. */

#define DEFAULT_TIMEOUT_SECONDS 300

/* Marks the current error as the client's fault, or as a conflict. Both return -1. */
int bad_request(void);
int conflict(void);

int control_read_body(struct http_request *request, const struct schema *schema, void *out);
extern const struct schema schema_seconds; /* an optional_int */
/* A client's timeout in nanoseconds. One beyond `most` is refused, but for the SDKs' default. */
int control_timeout(optional_int seconds, int64_t most, int64_t *timeout);

/* Reads a lease as it stands now: one whose time is up has ended or paused. ENOENT if it is gone.
 */
int control_find(const char *id, struct lease *lease);
/* The same with its lock, and with a look at whether the runtime still has the sandbox. */
int control_claim(const char *id, struct lease *lease);

/* E2B's Sandbox, with its token, and its ListedSandbox. */
struct json *control_describe(const struct lease *lease);
struct json *control_describe_listed(const struct lease *lease);

/* A snapshot's name or id, with its tag. */
const char *snapshot_label(const struct lease *snapshot);
int snapshot_find(const char *text, struct lease *snapshot);
struct json *snapshot_describe(const struct lease *snapshot);
