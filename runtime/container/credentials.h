/* What `create` does for a sandbox's credentials. No value is ever stored. */
#pragma once

#include "container/lifecycle.h"

/* After the policy is applied: sees that each has a value, and mounts the folder of certificates.
 */
int credentials_prepare(struct container *container, const struct create_options *options);
/* Whether the caller has the values that a stored policy needs. */
int credentials_check_given_again(const struct policy *policy);
/* Saves the config as the engine wrote it, but with placeholders for the values. */
int credentials_save_config(const struct container *container, const struct bundle *bundle);
