/* Socket activation, as sd_listen_fds(3) describes it. */
#pragma once

#include <sys/types.h>

#include "base/list.h"

/* How many sockets systemd passed us, from descriptor 3 up. */
int activation_count(void);
/* Tells the process of them, and then which pid they are meant for. */
string_list activation_announce(string_list env);
string_list activation_address(string_list env, pid_t pid);
