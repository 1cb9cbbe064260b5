/* The policy: what a sandbox may do. Nothing here changes the machine. */
#pragma once

#include "oci/config.h"

/* The value `none` of a limit: looser than any number. */
#define POLICY_NONE UINT64_MAX

/* Words run from tight to loose. */
enum policy_level { LEVEL_STRICT, LEVEL_STANDARD, LEVEL_LIGHT, LEVEL_MINIMAL, LEVEL_OFF };
enum policy_network { NETWORK_ISOLATED, NETWORK_ENGINE };
enum policy_overflow { OVERFLOW_KILL, OVERFLOW_FAIL, OVERFLOW_TRUNCATE };
enum policy_root { ROOT_READONLY, ROOT_EPHEMERAL, ROOT_ENGINE };
enum policy_privileges { PRIVILEGES_DROPPED, PRIVILEGES_REDUCED, PRIVILEGES_ENGINE };
/* These have no such order. */
enum policy_isolation { ISOLATION_CONTAINER, ISOLATION_GVISOR, ISOLATION_MICROVM, ISOLATION_WASM };

enum { POLICY_KEY_COUNT = 26 };

/* Later ones win. */
enum policy_origin { ORIGIN_LEVEL, ORIGIN_PROFILE, ORIGIN_FLAG, ORIGIN_REQUEST };

/* The value of any key: its kind says which member holds it. */
struct setting {
    uint64_t number;
    string_list list;
    const char *text;
};

/* What the policy knows about a key beside its value. */
struct policy_terms {
    uint32_t origin;
    const char *source; /* for people: "level standard", "variable AGENTSBX_TIMEOUT" */
    struct setting ceiling;
    bool ceiling_written; /* by the operator, so that it binds the engine's limits too */
    uint64_t granted;     /* the number before the config's own limit was weighed */
};

/* A member of the policy file's `credentials`. */
struct credential_source {
    const char *name;
    const char *file, *header; /* each may be NULL */
    bool unused;               /* the file is, since `--secret` gives this name its value */
};
typedef LIST(struct credential_source) credential_source_list;

struct policy {
    uint32_t level;
    uint64_t network, on_overflow, root, privileges, isolation; /* the words above */
    string_list allow, ingress, redact; /* each entry in its one canonical spelling */
    string_map patterns;                /* the operator's names for `redact` */
    string_list allow_private;
    const char *proxy; /* as upstream.h spells it, or NULL */
    string_list credentials;
    credential_source_list credential_sources; /* all of the file's, in use or not */
    const char *authority_salt; /* see proxy/authority.h. It lasts as long as the processes do */
    uint64_t connections, connection_rate;
    uint64_t timeout, exec_timeout, idle_timeout;                     /* nanoseconds */
    uint64_t output, output_tail, code_size, memory, file_size, disk; /* bytes */
    uint64_t cpus;                                                    /* thousandths */
    uint64_t pids, open_files;
    const char *on_violation; /* or NULL */

    string_map backend; /* the isolation's member of the policy file's `backends` */
    const char *profile;
    bool pause;                                  /* a pod's pause or infra container */
    string_map requests;                         /* the container's, which an exec may repeat */
    string_map flags;                            /* the operator's --set and --policy, likewise */
    struct policy_terms terms[POLICY_KEY_COUNT]; /* in the order of policy_keys */
};

/* What the operator said on the command line. */
struct policy_sources {
    const char *file;     /* --policy, or NULL for the usual places */
    const char *profile;  /* --profile or the NAME of agentsbx-NAME, or NULL */
    string_list settings; /* --set KEY=VALUE */
    string_list secrets;  /* try --secret NAME@HOST */
    bool rootless;
};

/* The operator's policy with the container's requests. */
int policy_resolve(const struct policy_sources *sources, const struct oci_config *config,
                   struct policy *policy);
/* Checks the whole policy file and names its profiles. */
int policy_profiles(const struct policy_sources *sources, string_list *names);
/* A container's policy with the requests in an exec's environment. */
int policy_resolve_exec(const struct policy *container, const struct oci_process *process,
                        struct policy *policy);

/* Gives `idle-timeout` its default for a persistent sandbox, and refuses one for any other. */
int policy_settle_idle(struct policy *policy, bool persistent);

/* What a later command can still change: nothing, an exec's keys, or those of a sandbox that starts
 * again from saved files, or from saved processes too. */
enum policy_moment { MOMENT_RUNNING, MOMENT_EXEC, MOMENT_FILES, MOMENT_MEMORY };

/* Applies the operator's flags to a stored policy, as far as they tighten it. `warning` gets a line
 * for those that do not hold, or NULL. A flag that repeats one of `create` says nothing. */
int policy_tighten(const struct policy_sources *sources, enum policy_moment moment,
                   struct policy *policy, const char **warning);

/* All of a policy, ceilings too, as the container's state keeps it. */
struct json *policy_save(const struct policy *policy);
int policy_load(const struct json *saved, struct policy *policy);
/* The level and each key's value, as a record shows them. */
struct json *policy_describe(const struct policy *policy);
/* A key's value as people write it, such as "30m", for a notice. */
const char *policy_value(const struct policy *policy, const char *key);

/* Refuses a container whose network keys are tighter than those of the first in its namespace. */
int policy_check_join(const struct policy *first, const struct policy *joining);
