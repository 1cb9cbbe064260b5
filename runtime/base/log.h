/* The runtime's own messages, in runc's log formats. Every message is one printable line. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* With no path, the log is standard error. */
int log_open(const char *path, bool json, bool debug);
/* For a process that must keep no file of the host's open. */
void log_close(void);

/* Each warning goes to this file, after LOG_WARNING_PREFIX, and not to standard error. -1 ends it.
 */
#define LOG_WARNING_PREFIX "agentsbx: warning: "
/* Returns where they went before, or -1. */
int log_divert_warnings(int fd);

/* An error goes to standard error as well as the log: containerd shows one, Podman the other. */
void log_error(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);
void log_debug(const char *format, ...) PRINTF_LIKE(1);
