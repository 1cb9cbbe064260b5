/* Variables as `docker run` takes them from -e and --env-file. No error shows a value. */
#pragma once

#include "base/list.h"

/* NAME=VALUE, or NAME for the caller's own, which is left out if the caller has none. */
int variables_add(string_list *env, const char *text);
/* One on each line, taken as it stands: no quotes, no expansion. A line may be a # comment. */
int variables_add_file(string_list *env, const char *path);
/* Each is NAME=VALUE and a NUL, so a value may have any other byte. */
int variables_add_environ(string_list *env, const char *path);
/* The last of each name. */
string_list variables_without_repeats(string_list env);
