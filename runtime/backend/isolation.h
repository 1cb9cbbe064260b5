/* An isolation other than `container` runs an engine (runsc, qemu, wazero) as the workload of an
 * ordinary sandbox. The sandbox's root is built as always and appears at ENGINE_ROOTFS, in a small
 * read-only root that holds only the engine's files. An isolation declares what it supports, and
 * says what its engine needs. runtime/engine/ has the programs that then run without privilege. */
#pragma once

#include "policy/plan.h"

enum support {
    SUPPORT_NONE,  /* refused */
    SUPPORT_HOST,  /* enforced or carried out by the host, whatever the guest does */
    SUPPORT_GUEST, /* by the guest's kernel or agent */
};

/* A key or a command that is not SUPPORT_HOST. */
struct support_entry {
    const char *name;
    enum support support;
    /* For a key with SUPPORT_NONE: the one value that asks for nothing, such as "" or "none". */
    const char *neutral;
};

struct engine_request {
    const struct policy *policy;
    const struct host_facts *facts;
    const struct oci_config *config; /* as the policy left it */
    string_map settings;             /* this isolation's member of the policy file's `backends` */
};

struct isolation {
    const char *name;
    const struct support_entry *keys, *commands; /* each ends with {0} */
    /* What `backends` may set. Ends with NULL. */
    const char *const *settings;
    /* Commands run under the guest's agent, so their ends are self-reported. */
    bool has_guest;
    bool bare_root; /* the engine's root has nothing but `files` and the sandbox's root */
    /* Finds the engine, and changes nothing. The error says what is missing and how to get it. */
    int (*plan)(const struct engine_request *request, struct engine_needs *needs);
    /* In place of program_find, or NULL. It runs in the sandbox's root, as the workload's user. */
    const char *(*find_program)(const struct oci_process *process);
    /* For `doctor`, where the host's own echo cannot run: a program that prints "sandboxed". */
    const void *sample;
    size_t sample_size;
};

extern const struct isolation gvisor_isolation, microvm_isolation, wasm_isolation;

/* For `plan`: the program that a setting names, else the first called `name` in the folders where
 * engines are installed. NULL with an error, which names `package` as the way to get it. */
const char *isolation_find_program(const struct engine_request *request, const char *setting,
                                   const char *name, const char *package);
/* For `plan`: adds the host's folders of shared libraries, for an engine that is not static. */
void isolation_add_libraries(struct engine_needs *needs);

/* NULL for ISOLATION_CONTAINER. */
const struct isolation *isolation_of(uint64_t word);
enum support isolation_support(const struct support_entry *entries, const char *name);
/* Fails, with the reason, if a sandbox with that policy cannot serve the command. */
int isolation_check_command(const struct policy *policy, const char *command);

/* Fails, with the reason, unless the built-in profile of that name would find its engine. The error
 * has ENOENT unless it is a mistake in the settings' names. */
int isolation_check_host(const struct policy_sources *sources, const struct isolation *isolation);

/* After policy_apply: refuses what the isolation cannot enforce, fills in the plan's `engine`, and
 * makes the config the engine's, but for its process. It does nothing for a container. */
int isolation_apply(const struct policy *policy, const struct host_facts *facts,
                    struct oci_config *config, struct plan *plan);
/* Refuses a key that the policy's isolation cannot enforce. */
int isolation_check_keys(const struct policy *policy);
/* After policy_apply_update, which has turned `before` into `after`. */
int isolation_apply_update(const struct policy *before, const struct policy *after,
                           const struct plan *plan, struct oci_resources *resources);
/* After policy_update: refuses a key that the isolation cannot enforce. */
int isolation_check_update(const struct policy *policy);
