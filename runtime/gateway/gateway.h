/* The gateway: a process that listens in a sandbox's inner network namespace and dials from the
 * outer one, for `allow`, and the other way round for `ingress`. It parses hostile bytes, so it
 * has no privilege and its reports (report.h) are not to be trusted. It ends with its parent. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "policy/policy.h"

/* The longest that it takes over delivering what the workload sent last. */
#define GATEWAY_LEAVING_TIME (2 * SECOND)

/* Descriptors. `user` is -1 if the container has no user namespace of its own. */
struct gateway_namespaces {
    int inner, outer, user;
};

struct gateway {
    pid_t pid;
    /* One report to a message; a refusal is answered with one byte. Shut down its writing half, and
     * the gateway delivers what is left, reports the connections still open, and exits. */
    int reports;
};

bool gateway_wanted(const struct policy *policy);
/* Whether the libraries that it needs are installed. */
int gateway_check(void);

/* Returns once the gateway serves. It reads the engine's resolv.conf and hosts, so call it before
 * the workload can write to them, and from the host's network namespace. `forerunners` is the
 * number of gateways that a restored workload has had. */
int gateway_start(const struct policy *policy, const struct oci_config *config,
                  const struct gateway_namespaces *namespaces, uint64_t generation,
                  struct gateway *gateway);
