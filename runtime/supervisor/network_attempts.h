/* Without a gateway nobody sees a refusal, but the kernel counts them: packets with no route, and
 * datagrams to a closed port, as a DNS query to loopback is. A command that fails is told if those
 * counters rose while it ran. */
#pragma once

struct policy;
struct supervisor;

/* Call it when the inner namespace arrives, while the sandbox is still being built. */
void network_attempts_watch(const struct supervisor *supervisor);
/* Its two steps, for a process that supervises one cell after another. */
void network_attempts_open(const struct policy *policy, int inner);
void network_attempts_restart(void);
void network_attempts_explain(struct supervisor *supervisor);
