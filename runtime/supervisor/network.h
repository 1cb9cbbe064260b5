/* The supervisor's side of the gateway. The first container in a network namespace starts it for
 * all of them, and one that ends passes it on. Its reports become notices, violations and lines of
 * the audit log. */
#pragma once

#include "base/loop.h"
#include "gateway/gateway.h"
#include "supervisor/control.h"

struct supervisor;

struct held_gateway {
    bool has_started, is_held, has_rules;
    struct gateway handles;
    struct event reports;
    int64_t last_closed; /* the monotonic time at which a connection last ended, or 0 */
};

/* Starts no gateway where none is wanted, or another container came first. Safe to repeat. */
int network_start(struct supervisor *supervisor);
/* Whether a connection through this supervisor's gateway is open now, outbound or by `ingress`. */
bool network_has_connections(const struct supervisor *supervisor);
/* Returns once the gateway, if we have it, follows that policy's rules or is dead. */
void network_set_rules(struct supervisor *supervisor, const struct policy *policy);
/* Passes the gateway to a neighbour, or takes its last reports and ends it. Safe to repeat. */
void network_stop(struct supervisor *supervisor);

/* CONTROL_HAS_GATEWAY and CONTROL_TAKE_GATEWAY, about that inner namespace. */
struct control_message network_message(enum control_kind kind, int inner);
int network_has_gateway(struct supervisor *supervisor, const struct control_message *request);
void network_take_gateway(struct supervisor *supervisor, const struct control_message *request,
                          int answer);
