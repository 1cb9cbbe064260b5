/* What the runtime gives the launcher, agentsbx-launcher, which is the workload of a sandbox that
 * has an engine. Each exec has a launcher of its own. */
#pragma once

#include "base/engine_root.h"
#include "base/frame.h"
#include "oci/config.h"

/* The launcher's one argument is the descriptor of a file with this, encoded. */
struct engine_job {
    const char *isolation;
    bool is_exec;
    string_map settings;         /* engine_needs.settings. An exec gets them too */
    struct oci_process *process; /* the workload's, complete with HOME */
    const char *program;         /* its args[0], as found in the sandbox */
    bool without_command;        /* the sandbox only waits for execs */
    uint32_t extra_fds;          /* the workload's, from 3 up */
    uint32_t reports;            /* a socket to the supervisor: see launcher_report */

    /* Where there is a guest. */
    uint32_t socket; /* listens at ENGINE_SOCKET. That of an exec is connected to it */
    struct job_capabilities {
        uint64_t bounding, effective, inheritable, permitted, ambient;
    } capabilities;      /* those of `process`, a bit for each */
    string_list filters; /* seccomp programs for the workload, in hexadecimal */
    bool reaps_orphans;  /* the program is an init */
    bool single_user;    /* as in struct engine_needs */
    bool is_watched;     /* the launcher is under a seccomp filter that has a listener */
    const char *exec_id;
    bool has_network; /* without one, the guest needs only a loopback */

    /* The rest is for the main launcher alone. */
    const char *hostname;
    bool readonly_root;
    string_list masked_paths,
        readonly_paths; /* the host has applied those outside /proc and /sys */
    string_map sysctl;
    /* The destination, type and options of all that is mounted under ENGINE_ROOTFS. Its /proc and
     * /sys are empty folders. */
    LIST(struct oci_mount) mounts;
    string_list ingress;
    uint64_t memory, cpus, pids; /* as in struct policy: UINT64_MAX is none */
};

/* Not as JSON, which cannot hold every argument's bytes, and whose library is not static
 * everywhere. The second is for bytes from the first alone, and keeps no pointer to them. */
void engine_job_encode(const struct engine_job *job, struct buffer *bytes);
int engine_job_decode(const char *bytes, size_t size, struct engine_job *job);
