/* A supervisor's entries in the audit log. */
#pragma once

#include "oci/json.h"

struct supervisor;

/* Any text of the workload's that is added to it goes through supervisor_redact. */
struct json *supervisor_audit_entry(const struct supervisor *supervisor, const char *event);
void supervisor_audit(const struct supervisor *supervisor, const struct json *entry);
