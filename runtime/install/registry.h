/* The runtimes that an engine is told about: `agentsbx`, and `agentsbx-NAME` for each profile. */
#pragma once

#include "policy/policy.h"

struct named_runtime {
    const char *name;
    const char *profile; /* NULL for the policy file's default */
    bool is_isolation;   /* its profile is built in, and works only where its engine is */
    const char *link;    /* to the binary, whose name selects the profile */
};

struct registry {
    const char *binary;
    const char *config_home; /* /etc, or an ordinary user's own */
    const char *link_folder;
    bool for_user;
    LIST(struct named_runtime) runtimes;
};

/* Changes nothing. An isolation gets a runtime if its engine is here. Level `off` gets no runtime:
 * no name of ours should mean "no sandbox". */
int registry_gather(const struct policy_sources *sources, struct registry *registry);

bool registry_is_linked(const struct registry *registry);
/* Links of profiles that are gone stay, since engines need them to end their containers. */
int registry_link(const struct registry *registry);
