/* Reads git's config files, since the host's git must never run in a tree that a sandbox wrote.
 * A file that is missing, huge or no plain file is empty, and one with a syntax error ends there.
 */
#pragma once

#include "oci/config.h"

enum { GIT_CONFIG_FILE_LIMIT = 32 };

struct git_config {
    const char *git_folder; /* for `includeIf "gitdir:"`, or NULL */
    const char *home;       /* for "~/", or NULL */
    bool every_include;     /* whatever its condition */
    string_map entries;     /* "section.subsection.name", in lower case but for the subsection */
    string_list files;      /* each one that was named, whether or not it exists */
};

/* Adds a file's entries, with those of the files that it includes. */
void git_config_read(struct git_config *config, const char *path);
/* The same for the text of a file in `folder`. */
void git_config_parse(struct git_config *config, const char *folder, const char *text);
/* The last value of a key, or NULL. */
const char *git_config_get(const struct git_config *config, const char *key);
/* A path in a value: "~/" is expanded, and a relative one lies under `base`. */
const char *git_config_path(const struct git_config *config, const char *base, const char *value);

/* A config file with these "section.name" entries. */
const char *git_config_format(string_map entries);

/* The text of a small file in a tree that a sandbox may have written, or NULL. */
const char *git_read_file(const char *path);
