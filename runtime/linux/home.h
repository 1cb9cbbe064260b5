/* The HOME of a container's process. */
#pragma once

#include "oci/process.h"

/* From its environment, else from the /etc/passwd below `root`, else "/". */
const char *home_find(int proc, int root, const struct oci_process *process);
/* The home of a user in the text of a passwd file, or NULL. */
const char *home_in_passwd(const char *passwd, uint32_t uid);

/* Scratch space goes only at /root or below /home, so that an image can't put it over /usr. */
bool home_may_be_scratch(const char *home);
