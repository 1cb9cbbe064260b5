/* The steps of microvm_launch, each in a file of its own. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "engine/job.h"
#include "engine/microvm.h"

/* Leaves in the job only the mounts, masks and read-only paths that the guest must make itself.
 * Of the mounts, the root comes first, and each comes before those inside it. */
int mounts_describe(struct engine_job *job);
/* A memory file with the guest's first root. */
int initramfs_make(const struct engine_job *job);

/* What qemu is given. */
struct qemu_files {
    int initramfs;
    int share;  /* connected to virtiofsd */
    int serial; /* the other end of the transport's port */
};

/* These return the child's pid. All that it prints, and the guest's console, go to `log`. */
pid_t virtiofsd_start(const struct engine_job *job, int listener, int log);
pid_t qemu_start(const struct engine_job *job, struct qemu_files files, int log);
/* The transport takes sockets from `sessions`, one a message, and makes each a stream in the guest.
 * It also serves `ingress`. It exits when the guest goes, breaks a rule or does not boot. */
pid_t transport_start(const struct engine_job *job, int port, int sessions, int log);

struct child {
    string_list arguments;
    struct oci_user user;
    uint64_t capabilities;   /* a bit for each */
    bool keeps_capabilities; /* when it takes another user's ids */
    bool keeps_groups;       /* its own calls of setgroups succeed, and change nothing */
    const int *kept;         /* descriptors */
    size_t kept_count;
};

/* Runs a program with nothing but what `child` says. If that fails, it says why in `log`. */
pid_t child_start(const struct child *child, int log);
/* Who a program runs as that needs no user's rights: nobody, where we can become that user. */
struct oci_user child_nobody(void);

static inline const char *microvm_setting(const struct engine_job *job, const char *key)
{
    return string_map_get(job->settings, key);
}
