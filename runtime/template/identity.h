/* The user, time zone and language that the host's programs find in a sandbox of `try`. */
#pragma once

#include "template/user.h"

/* The caller's variables for them. */
string_list identity_variables(void);
/* Writes a made-up passwd, group, hosts and gitconfig into the frame. */
int identity_write(int root, const struct account *account, string_map git_identity,
                   const struct policy *policy, const struct oci_config *config);
/* Once the config has all its mounts. */
int identity_make_home(int root, const struct account *account, const struct oci_config *config);
