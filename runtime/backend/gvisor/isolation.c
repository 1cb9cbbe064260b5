/* gVisor. engine/launcher/gvisor/ starts its runsc. */
#include "backend/isolation.h"

#include "base/error.h"
#include "base/text.h"
#include "policy/units.h"

/* An idle sandbox takes 17 MiB and about 31 tasks, more with more processors. Each process of the
 * guest is two or three of the host's, and each thread that waits in a call of the host's one. */
#define ENGINE_MEMORY (32 * MIB)
enum { ENGINE_TASKS = 256, TASKS_PER_PID = 4 };

static const struct support_entry keys[] = {
    {"pids", SUPPORT_GUEST, NULL},         {"open-files", SUPPORT_GUEST, NULL},
    {"file-size", SUPPORT_GUEST, NULL},    {"privileges", SUPPORT_GUEST, NULL},
    {"exec-timeout", SUPPORT_GUEST, NULL}, {0}};

static const struct support_entry commands[] = {{"exec", SUPPORT_GUEST, NULL},
                                                {"cell", SUPPORT_GUEST, NULL},
                                                {"checkpoint", SUPPORT_NONE, NULL},
                                                {"restore", SUPPORT_NONE, NULL},
                                                {0}};

/* A user's sandbox may have no root to become. Under privileges=dropped the workload can never be
 * root, and gVisor can act for it as it is, unless it is to have further groups. */
static bool acts_as_one_user(const struct engine_request *request)
{
    const struct oci_linux *linux = &request->config->linux;
    const struct oci_user *user = &request->config->process->user;
    bool has_groups = false;
    uint32_t root;

    FOR_EACH(gid, user->additional_gids)
        has_groups |= *gid != user->gid;
    if (linux->uid_mappings.count && (!oci_id_to_host(linux->uid_mappings, 0, &root) ||
                                      !oci_id_to_host(linux->gid_mappings, 0, &root)))
        return true;
    return request->policy->privileges == PRIVILEGES_DROPPED && user->uid && !has_groups;
}

static int plan(const struct engine_request *request, struct engine_needs *needs)
{
    const char *platform = string_map_get(request->settings, "platform") ?: "systrap";
    const char *runsc =
        isolation_find_program(request, "runsc", "runsc", "gVisor 20240729 or later");

    if (!runsc)
        return -1;
    if (!text_listed(text_split("systrap ptrace", " "), platform))
        return error_new("backends.gvisor.platform of the policy file is \"%.64s\": use systrap or "
                         "ptrace",
                         platform);
    *needs = (struct engine_needs){.makes_namespaces = true,
                                   .single_user = acts_as_one_user(request),
                                   .extra_memory = ENGINE_MEMORY,
                                   .extra_tasks = ENGINE_TASKS,
                                   .tasks_per_pid = TASKS_PER_PID};
    LIST_APPEND(needs->files, (struct pair){"/runsc", runsc});
    LIST_APPEND(needs->settings, (struct pair){"platform", platform});
    /* Only to map the ids of the user namespace that runsc runs in. */
    if (!needs->single_user)
        needs->capabilities = text_split("CAP_SETUID CAP_SETGID CAP_SETFCAP", " ");
    return 0;
}

const struct isolation gvisor_isolation = {
    .name = "gvisor",
    .keys = keys,
    .commands = commands,
    .settings = (const char *const[]){"runsc", "platform", NULL},
    .has_guest = true,
    .plan = plan,
};
