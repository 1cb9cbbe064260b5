/* plan.json in a container's state folder: what `create` decided. Later commands and the supervisor
 * read it, and derive nothing again. */
#pragma once

#include "policy/plan.h"

#define STORED_PLAN_FILE "plan.json"

struct stored_plan {
    struct policy policy;
    struct plan plan;        /* without the filter and the secrets, which are each command's own */
    struct host_facts facts; /* without the binds */
    struct oci_process process; /* as the policy left it, without its arguments and environment */
    struct volume_request volumes;
    bool joined_network; /* another container was in its network namespace first */
};

int stored_plan_save(int dir, const struct stored_plan *stored);
int stored_plan_load(int dir, struct stored_plan *stored);
int stored_plan_decode(const struct json *document, struct stored_plan *stored);

/* For a container of state version 1, which stored only its policy. `stored` has that policy, the
 * host's facts and the request for volumes, and gets the rest. */
void stored_plan_migrate(const struct oci_config *config, struct stored_plan *stored);
