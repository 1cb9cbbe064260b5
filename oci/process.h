/* `process`, which is also the document that `exec --process` reads. */
#pragma once

#include "oci/schema.h"

struct oci_user {
    uint32_t uid, gid;
    optional_uint umask;
    LIST(uint32_t) additional_gids;
};

struct oci_capabilities {
    string_list bounding, effective, inheritable, permitted, ambient;
};

struct oci_rlimit {
    uint32_t type; /* RLIMIT_ */
    uint64_t soft, hard;
};

struct oci_console_size {
    uint32_t height, width;
};

struct oci_scheduler {
    uint32_t policy, flags; /* SCHED_ and SCHED_FLAG_ */
    int32_t nice, priority;
    uint64_t runtime, deadline, period;
};

struct oci_io_priority {
    uint32_t class, priority; /* IOPRIO_CLASS_ */
};

struct oci_cpu_affinity {
    const char *initial, *final;
};

struct oci_process {
    bool terminal;
    struct oci_console_size *console_size;
    struct oci_user user;
    string_list args, env;
    const char *cwd;
    struct oci_capabilities *capabilities;
    LIST(struct oci_rlimit) rlimits;
    bool no_new_privileges;
    const char *apparmor_profile, *selinux_label;
    optional_int oom_score_adj;
    struct oci_scheduler *scheduler;
    struct oci_io_priority *io_priority;
    struct oci_cpu_affinity exec_cpu_affinity;
};

/* One less than (uid_t)-1, which the set-id calls read as "stay as you are". */
#define OCI_ID_MAX (UINT32_MAX - 1)

extern const struct schema oci_process_schema;
extern const struct word oci_rlimit_types[];

int oci_process_validate(const struct oci_process *process);
