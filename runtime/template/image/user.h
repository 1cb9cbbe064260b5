/* Docker's USER[:GROUP], by name or number, looked up in a root's own files. */
#pragma once

#include "oci/process.h"

/* Sets the ids. Without a GROUP, those are the user's own and every group that lists the user. */
int image_user(const char *root, const char *spec, struct oci_user *user);
/* The same, given the texts of /etc/passwd and /etc/group. */
int image_user_in(const char *passwd, const char *groups, const char *spec, struct oci_user *user);
