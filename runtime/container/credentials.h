/* What `create` does for a sandbox's credentials. No value is ever stored. */
#pragma once

#include "container/bundle.h"
#include "container/container.h"

/* After the policy is applied: sees that each has a value, and mounts the folder of certificates.
 * `continues` is for a sandbox made from a stored one, and `joins` for one that is not the first
 * in its network namespace. */
int credentials_prepare(struct container *container, bool continues, bool joins);
/* Whether the caller has the values that a stored policy needs. */
int credentials_check_given_again(const struct policy *policy);
/* Saves the config as the engine wrote it, but with placeholders for the values. */
int credentials_save_config(const struct container *container, const struct bundle *bundle);
