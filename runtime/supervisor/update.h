/* The supervisor's side of `update --set`. */
#pragma once

#include "policy/policy.h"
#include "supervisor/control.h"

struct supervisor;

/* CONTROL_UPDATE: takes the keys from the stored plan, and returns once they hold. */
int update_take(struct supervisor *supervisor, const struct control_message *request);

/* An entry in the audit log for each of those keys that differs. */
void update_audit(const char *records, const char *id, const struct policy *from,
                  const struct policy *to);
