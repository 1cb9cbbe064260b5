/* The gateway: a process that listens in a sandbox's inner network namespace and dials from the
 * outer one, for `allow`, and the other way round for `ingress`. It parses hostile bytes, so it
 * has no privilege and its reports (report.h) are not to be trusted. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "gateway/settings.h"
#include "policy/policy.h"

/* The longest that it takes over delivering what the workload sent last. */
#define GATEWAY_LEAVING_TIME (2 * SECOND)
/* The argv[0] with which our binary becomes the gateway. */
#define GATEWAY_PROGRAM "agentsbx: gateway"

enum { GATEWAY_FDS = 4 };

/* Whoever has these descriptors has the gateway, and may pass them to another process. */
struct gateway {
    union {
        struct {
            int process; /* a pidfd */
            /* One report to a message; a refusal is answered with one byte. Shut down its writing
             * half, and the gateway delivers what is left, reports the connections still open, and
             * exits. */
            int reports;
            int busy;     /* an eventfd that is readable while a connection is open */
            int lifeline; /* the gateway is killed when the last copy closes */
        };
        int fds[GATEWAY_FDS];
    };
};

bool gateway_wanted(const struct policy *policy);
/* Whether the libraries that it needs are installed. */
int gateway_check(void);
/* That, if the policy wants one, and whether the proxy's password can be read. A gateway that
 * starts at once reports a missing library itself, and loading them takes a millisecond. */
int gateway_check_policy(const struct policy *policy, bool starts_at_once);

/* Returns once the gateway serves. It reads `hosts` and `resolv_conf`, which the workload must not
 * have been able to write. Call it from the host's network namespace. It fills in `reports`, `busy`
 * and `lifeline` itself. EALREADY if something has the gateway's port in the inner namespace. */
int gateway_start(struct gateway_settings settings, struct gateway *gateway);
/* Closes our copies of the descriptors. */
void gateway_release(struct gateway *gateway);
/* Kills it first. */
void gateway_end(struct gateway *gateway);

/* The policy's rules hold once it has answered with REPORT_RULES_TAKEN. */
int gateway_send_rules(const struct gateway *gateway, const struct policy *policy);
/* Leads the addresses in the new rules that count as loopback to the gateway, and no others. */
int gateway_set_firewall(struct gateway_settings settings);

/* Only what the loader and a sanitizer read before main. confine_process wipes these too. */
char **gateway_loader_environment(void);
/* Reads its settings from standard input. */
_Noreturn void gateway_main(void);
