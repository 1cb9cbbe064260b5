/* Finding other programs of the host. */
#pragma once

/* Where a program is, in PATH or the system's usual folders, or NULL. */
const char *host_program(const char *name);
