/* The part of libcriu.so.2 that we call. It is declared here so that the build needs no CRIU, which
 * some distributions lack. conformance/unit/libcriu.c compares it with CRIU's own header. */
#pragma once

#include <stdbool.h>

#ifndef LIBCRIU_NOTIFICATION
#define LIBCRIU_NOTIFICATION struct libcriu_notification *
struct libcriu_notification;
#endif

enum {
    LIBCRIU_CGROUPS_IGNORE = 0,
    LIBCRIU_CGROUPS_SOFT = 3,
    LIBCRIU_CGROUPS_FULL = 4,
    LIBCRIU_CGROUPS_STRICT = 5,
};

// clang-format off
#define LIBCRIU_FUNCTIONS(EACH) \
    EACH(criu_init_opts, int(void)) \
    EACH(criu_set_service_fd, void(int)) \
    EACH(criu_set_notify_cb, void(int (*)(char *, LIBCRIU_NOTIFICATION))) \
    EACH(criu_notify_pid, int(LIBCRIU_NOTIFICATION)) \
    EACH(criu_get_orphan_pts_master_fd, int(void)) \
    EACH(criu_dump, int(void)) \
    EACH(criu_pre_dump, int(void)) \
    EACH(criu_restore, int(void)) \
    EACH(criu_set_pid, void(int)) \
    EACH(criu_set_root, int(const char *)) \
    EACH(criu_set_images_dir_fd, void(int)) \
    EACH(criu_set_work_dir_fd, void(int)) \
    EACH(criu_set_log_file, int(const char *)) \
    EACH(criu_set_parent_images, int(const char *)) \
    EACH(criu_set_leave_running, void(bool)) \
    EACH(criu_set_track_mem, void(bool)) \
    EACH(criu_set_auto_dedup, void(bool)) \
    EACH(criu_set_tcp_established, void(bool)) \
    EACH(criu_set_tcp_skip_in_flight, void(bool)) \
    EACH(criu_set_ext_unix_sk, void(bool)) \
    EACH(criu_set_shell_job, void(bool)) \
    EACH(criu_set_orphan_pts_master, void(bool)) \
    EACH(criu_set_file_locks, void(bool)) \
    EACH(criu_set_link_remap, void(bool)) \
    EACH(criu_set_ghost_limit, void(unsigned)) \
    EACH(criu_set_page_server_address_port, int(const char *, int)) \
    EACH(criu_set_manage_cgroups_mode, void(unsigned)) \
    EACH(criu_set_freeze_cgroup, int(const char *)) \
    EACH(criu_add_cg_root, int(const char *, const char *)) \
    EACH(criu_set_lsm_profile, int(const char *)) \
    EACH(criu_set_lsm_mount_context, int(const char *)) \
    EACH(criu_add_external, int(const char *)) \
    EACH(criu_add_ext_mount, int(const char *, const char *)) \
    EACH(criu_add_inherit_fd, int(int, const char *)) \
    EACH(criu_join_ns_add, int(const char *, const char *, const char *)) \
    EACH(criu_set_mntns_compat_mode, void(bool))
// clang-format on
