/* The words for the gateway's reports: notices, violations and entries of the audit log. */
#pragma once

#include "gateway/report.h"

struct supervisor;

/* To every container and exec in the network namespace. */
void gateway_announce(struct supervisor *supervisor, const char *key, const char *detail,
                      const char *text);
/* True if the gateway waits for an answer to this one. */
bool gateway_report_publish(struct supervisor *supervisor, const struct report *report);
