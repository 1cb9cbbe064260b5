/* Passes connections to credentials' hosts on to the credential proxy. One address may serve many
 * names, so it goes by the TLS server name, and no other name's connection is touched. */
#pragma once

#include "gateway/report.h"
#include "gateway/settings.h"

void handover_open(const struct gateway_settings *settings);
/* Whether a connection to that port must wait for handover_try. */
bool handover_watches(uint16_t port);

enum handover_result { HANDOVER_UNDECIDED, HANDOVER_DECLINED, HANDOVER_DONE, HANDOVER_FAILED };

/* Looks at what the client has sent, and takes none of it. Once done, `to` has the host's name, and
 * `*proxy` is a socket: it hangs up when the connection is over, and closing it ends that. */
enum handover_result handover_try(int client, int server, struct report *to, int *proxy);
/* The bytes that have crossed the server's socket. */
void handover_count(int server, uint64_t *sent, uint64_t *received);
