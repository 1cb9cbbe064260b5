/* The secrets that a sandbox's commands were given stay hidden in whatever continues it. */
#pragma once

/* Adds those of one folder to another's. Each is a state folder, a snapshot or a checkpoint, and
 * may have none. No supervisor may run in `to` yet. */
int secrets_carry(int from, int to);
/* Moves those of a state folder to a persistent sandbox's folder, and has later ones go there. */
int secrets_keep_in(const char *folder, int state_dir);
