/* Ubuntu gives a user's new user namespace no capabilities, unless an AppArmor profile says so.
 * contrib/apparmor has that profile, and the small program that it attaches to. */
#pragma once

#include <stdbool.h>

/* From that program's folder to the runtime. */
#define USERNS_WAY_BACK "/../../bin/agentsbx"

#define USERNS_RESTRICTED \
    "AppArmor restricts user namespaces here (kernel.apparmor_restrict_unprivileged_userns)"

/* Whether the restriction holds for this process. */
bool userns_is_restricted(void);
/* If so, and the program is installed, starts the command again through it. */
void userns_take_profile(char **argv);
/* Adds the likely cause to an error of a start that lacked a right. */
void userns_explain_error(void);
/* The way out. Arena memory. */
const char *userns_restriction_fix(void);
