/* Starting a command with other standard streams than our own. */
#pragma once

/* Exchanges descriptors 0 to 2 with these, of which -1 stands for /dev/null. A second call changes
 * them back. */
int stdio_swap(int stdio[3]);
