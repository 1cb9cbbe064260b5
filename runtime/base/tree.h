/* Trees of files that a sandbox wrote. */
#pragma once

/* Like dir_remove, but whatever the depth of the tree and the modes of its folders. */
int tree_remove(int dir, const char *name);
/* Into an empty file. Holes stay holes, so a huge sparse file fills no disk. These set only errno.
 */
int tree_copy_file(int from, int to);
/* The same, but without setting the size. */
int tree_copy_data(int from, int to);
