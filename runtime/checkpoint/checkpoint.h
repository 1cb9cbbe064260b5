/* Saving a container's processes with CRIU, and bringing them back.
 *
 * CRIU gets the processes, and the config's mounts that exist only in their memory. We save scratch
 * space or an ephemeral root's layer. All else is "external", and a restore makes it afresh just as
 * `create` does: the cgroup, the networks, the other mounts, the streams and the supervisor. */
#pragma once

#include "container/lifecycle.h"

/* What `checkpoint` and `restore` both pass on. */
struct criu_settings {
    const char *work;        /* the folder for CRIU's log; NULL for that of the images */
    const char *cgroup_mode; /* soft, which is the default, full, strict or ignore */
    bool tcp_established, external_sockets, shell_job, file_locks, auto_dedup, lazy_pages;
};

struct checkpoint_options {
    int images; /* a folder */
    struct criu_settings settings;
    const char *parent;      /* the images of an earlier pre-dump, relative to these */
    const char *page_server; /* ADDRESS:PORT */
    optional_int status_fd;  /* gets a NUL once lazy pages can be fetched */
    bool leave_running, pre_dump, skip_in_flight, link_remap;
    /* Saves the ephemeral root's layer in our place, while no process runs. Its failure is the
     * checkpoint's. May be NULL. */
    int (*while_stopped)(void *context);
    void *context;
};

struct restore_options {
    int images;
    struct criu_settings settings;
    const char *lsm_profile, *lsm_mount_context;
};

/* Refuses a container that cannot be saved, and changes nothing. */
int checkpoint_check_container(const struct container *container);
/* With the config loaded and the lock held. After a failure, or our own death, it runs on. */
int checkpoint_save(const struct container *container, const struct checkpoint_options *options);

/* Refuses images that cannot be restored here, and changes nothing. */
int checkpoint_check(int images);
/* The same, and then sets `create` so that container_run brings the processes back, with the policy
 * that they had and what they had spent. `options` must outlive that call. */
int checkpoint_prepare_restore(const struct restore_options *options,
                               struct create_options *create);
/* Refuses to run without a supervisor what the operator's flags would give one. */
int checkpoint_check_level(const struct runtime *runtime, const struct bundle *bundle,
                           const struct create_options *create);
