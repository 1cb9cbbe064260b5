/* The folder under which every store lies: /var/lib/agentsbx for the host's root, and
 * $XDG_DATA_HOME/agentsbx or ~/.local/share/agentsbx for everyone else. */
#pragma once

/* Its path, whether or not it exists, or NULL with an error. */
const char *data_folder(void);
/* The path of one store in it, such as "images", or NULL with an error. */
const char *data_folder_path(const char *store);
/* Opens a store, and first makes it, with mode 700, if it is missing. A store that is another
 * user's, or that others can enter, is refused. */
int data_folder_open(const char *store);
