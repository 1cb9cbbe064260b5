/* The operator's policy file. All of it is checked, whichever profile is used. */
#pragma once

#include "policy/keys.h"

#define POLICY_SYSTEM_FOLDER "/etc/agentsbx"
#define POLICY_FILE_NAME "policy.json"

/* Some keys, with their values. */
struct written {
    bool has[POLICY_KEY_COUNT];
    struct setting value[POLICY_KEY_COUNT];
};

struct profile {
    const char *name;
    uint32_t level;
    struct written values, ceiling;
};

struct policy_file {
    const char *path; /* NULL if there is none */
    const char *default_profile;
    string_map patterns;
    string_map backends[ISOLATION_WASM + 1];
    credential_source_list credentials;
    LIST(struct profile *) profiles;
};

/* Where a user other than root keeps the file, or NULL with no home. */
const char *policy_user_folder(void);
int policy_file_read(const struct policy_sources *sources, struct policy_file *file);
/* The file's profile of that name, else the level or the isolation of that name. */
int policy_file_profile(const struct policy_file *file, const char *name, struct profile *profile);
