/* How little the gateway's processes may do. */
#pragma once

/* Gives up user, groups and capabilities, and all system calls but those that move bytes between
 * internet sockets: no file can be opened and no program run. The process dies with its parent. */
int confine_to_sockets(void);
