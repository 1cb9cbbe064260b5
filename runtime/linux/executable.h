/* Changing the file behind /proc/self/exe without an exec, which would take a tenth of a start. */
#pragma once

/* `copy` must have the same bytes as the running program, and be open for reading. Needs
 * CAP_SYS_ADMIN and a kernel built for checkpoints. After a failure, the process runs on as it was.
 */
int executable_replace(int copy);
