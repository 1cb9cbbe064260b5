/* Without a gateway nobody sees a refusal, but the kernel counts them: packets with no route, and
 * datagrams to a closed port, as a DNS query to loopback is. A command that fails is told if those
 * counters rose while it ran. */
#pragma once

struct supervisor;

/* Call it when the inner namespace arrives, while the sandbox is still being built. */
void network_attempts_watch(const struct supervisor *supervisor);
void network_attempts_explain(struct supervisor *supervisor);
