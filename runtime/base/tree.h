/* Trees of files that a sandbox wrote. */
#pragma once

/* Like dir_remove, but whatever the depth of the tree and the modes of its folders. */
int tree_remove(int dir, const char *name);
