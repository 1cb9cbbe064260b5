/* One request to CRIU, through libcriu. We start the `criu` program ourselves, since libcriu could
 * not put it in a cgroup or a namespace. */
#pragma once

#include <criu/criu.h>

#include "base/library.h"
#include "checkpoint/checkpoint.h"

// clang-format off
#define CRIU_FUNCTIONS(EACH) \
    EACH(criu_init_opts) EACH(criu_set_service_fd) EACH(criu_set_notify_cb) \
    EACH(criu_notify_pid) EACH(criu_get_orphan_pts_master_fd) \
    EACH(criu_dump) EACH(criu_pre_dump) EACH(criu_restore) \
    EACH(criu_set_pid) EACH(criu_set_root) EACH(criu_set_images_dir_fd) \
    EACH(criu_set_work_dir_fd) EACH(criu_set_log_file) EACH(criu_set_parent_images) \
    EACH(criu_set_leave_running) EACH(criu_set_track_mem) EACH(criu_set_auto_dedup) \
    EACH(criu_set_tcp_established) EACH(criu_set_tcp_skip_in_flight) EACH(criu_set_ext_unix_sk) \
    EACH(criu_set_shell_job) EACH(criu_set_orphan_pts_master) EACH(criu_set_file_locks) \
    EACH(criu_set_link_remap) EACH(criu_set_ghost_limit) EACH(criu_set_page_server_address_port) \
    EACH(criu_set_manage_cgroups_mode) EACH(criu_set_freeze_cgroup) EACH(criu_add_cg_root) \
    EACH(criu_set_lsm_profile) EACH(criu_set_lsm_mount_context) \
    EACH(criu_add_external) EACH(criu_add_ext_mount) EACH(criu_add_inherit_fd) \
    EACH(criu_join_ns_add) EACH(criu_set_mntns_compat_mode)
// clang-format on

#define CRIU_DECLARE(function) extern LAZY(function);
CRIU_FUNCTIONS(CRIU_DECLARE)

/* The keys of the external namespaces. */
#define CRIU_OUTER_NETWORK "outer-network"
#define CRIU_INNER_NETWORK "inner-network"
#define CRIU_SHARED_PIDS "shared-pids"

struct criu_request {
    /* Where the program runs: in this cgroup, if any, and wherever `prepare` takes it. */
    const struct cgroup *cgroup;
    bool own_mounts;
    int (*prepare)(void *context);
    /* Called at each of CRIU's stages. `root` is the first process, where CRIU tells it. */
    int (*on_stage)(void *context, const char *stage, pid_t root);
    void *context;

    const char *log;
    int work;
    bool lazy_pages;
    LIST(int) inherited;
};

/* Loads the library, and checks that the program is there and that we may use it. */
int criu_find(void);

/* The steps, in order. Between the first two, the caller sets options of its own. */
int criu_begin(struct criu_request *request, int images, const char *log,
               const struct criu_settings *settings);
int criu_perform(struct criu_request *request, int (*operation)(void));
void criu_end(struct criu_request *request);

/* Gives the program a copy of a descriptor: for what it knows by that key, or just to hold. */
int criu_inherit(struct criu_request *request, int fd, const char *key);
