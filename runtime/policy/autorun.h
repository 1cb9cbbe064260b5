/* Files that the host's tools run, or take commands from, without being asked: git's hooks and
 * config, an editor's tasks, an agent's settings, a shell's start-up files. */
#pragma once

#include <stdbool.h>

/* `path` is relative, with no "." or "..", and the rule holds at any depth. A folder of such files
 * counts too, as ".vscode" does, since a link can take its place. Case is ignored, as some file
 * systems ignore it. */
bool autorun_path(const char *path);
