/* The gateway: a process that listens in a sandbox's inner network namespace and dials from the
 * outer one, for `allow`, and the other way round for `ingress`. It parses hostile bytes, so it
 * has no privilege and its reports (report.h) are not to be trusted. It ends with its parent. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "gateway/settings.h"
#include "policy/policy.h"

/* The longest that it takes over delivering what the workload sent last. */
#define GATEWAY_LEAVING_TIME (2 * SECOND)
/* The argv[0] with which our binary becomes the gateway. */
#define GATEWAY_PROGRAM "agentsbx: gateway"

struct gateway {
    pid_t pid;
    /* One report to a message; a refusal is answered with one byte. Shut down its writing half, and
     * the gateway delivers what is left, reports the connections still open, and exits. */
    int reports;
    int busy; /* an eventfd that is readable while a connection is open */
};

bool gateway_wanted(const struct policy *policy);
/* Whether the libraries that it needs are installed. */
int gateway_check(void);

/* Returns once the gateway serves. It reads `hosts` and `resolv_conf`, so call it before the
 * workload can write to them, and from the host's network namespace. It fills in `reports` and
 * `busy` itself. */
int gateway_start(struct gateway_settings settings, struct gateway *gateway);

/* Reads its settings from standard input. */
_Noreturn void gateway_main(void);
