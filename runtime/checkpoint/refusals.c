#include "checkpoint/refusals.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/isolation.h"
#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "checkpoint/criu.h"
#include "checkpoint/metadata.h"

enum { STATUS_LIMIT = 1 << 20 };

int refusals_check_config(const struct oci_config *config)
{
    const struct oci_seccomp *seccomp = config->linux.seccomp;

    if (oci_namespace_find(config, CLONE_NEWUSER))
        return error_new("a container with a user namespace cannot be checkpointed or restored: "
                         "run it without one");
    if (!(oci_new_namespaces(config) & CLONE_NEWNS))
        return error_new("only a container with a new mount namespace can be checkpointed or "
                         "restored: add one to linux.namespaces");
    if (config->linux.intel_rdt)
        return error_new("CRIU cannot save an Intel RDT group: remove linux.intelRdt");
    if (seccomp && !text_empty(seccomp->listener_path))
        return error_new("CRIU cannot save a seccomp listener: remove linux.seccomp.listenerPath");
    return 0;
}

/* CRIU saves one tree of processes, and an exec is the engine's child. */
static int check_one_tree(const struct container *container)
{
    pid_list pids;

    if (cgroup_tree_roots(&container->state.cgroup, &pids) < 0)
        return -1;
    FOR_EACH(pid, pids)
        if (*pid != container->state.init.pid)
            return error_new("an exec is still running (process %d), and cannot be saved: let it "
                             "end, or have it start its work in the background and return",
                             *pid);
    return 0;
}

static bool is_on_hosts_network(pid_t pid)
{
    struct stat theirs, ours;

    return stat(arena_printf("/proc/%d/ns/net", pid), &theirs) == 0 &&
           stat("/proc/self/ns/net", &ours) == 0 && theirs.st_ino == ours.st_ino;
}

static bool maps_its_program(pid_t keeper)
{
    const char *maps =
        file_read(AT_FDCWD, arena_printf("/proc/%d/maps", keeper), STATUS_LIMIT, NULL);

    return maps && strstr(maps, "/memfd:");
}

int checkpoint_check_container(const struct container *container)
{
    enum container_status status = container_status(container);
    const struct plan *plan = &container->stored.plan;

    if (status != STATUS_RUNNING && status != STATUS_PAUSED)
        return error_new("container cannot be checkpointed in %s state",
                         container_status_name(status));
    if (isolation_check_command(&container->stored.policy, "checkpoint") < 0 || criu_find() < 0 ||
        refusals_check_config(&container->config) < 0)
        return -1;
    if (container->state.streams.count != STREAM_COUNT)
        return error_new("an older agentsbx made this container: start it again to checkpoint it");
    if (!plan->supervised && container->state.scratch)
        return error_new("at level off nothing can save its scratch space: use another level");
    if (plan->supervised && maps_its_program(container->state.init.pid))
        return error_new("its keeper was denied executable memory, without which CRIU cannot "
                         "restore it: run the engine without MemoryDenyWriteExecute or the like");
    if (plan->isolated && is_on_hosts_network(container->state.init.pid))
        return error_new("an isolated pod with hostNetwork cannot be checkpointed, since CRIU "
                         "would lock the host's network: give the pod its own");
    return check_one_tree(container);
}

int checkpoint_check(int images)
{
    struct metadata metadata;

    return metadata_read(images, &metadata) < 0 ? -1 : criu_find();
}

int checkpoint_check_level(const struct runtime *runtime, const struct bundle *bundle,
                           const struct create_options *create)
{
    struct policy saved, asked;

    if (policy_load(create->policy, &saved) < 0)
        return -1;
    if (saved.level != LEVEL_OFF)
        return 0;
    if (policy_resolve(&runtime->policy, &bundle->config, &asked) < 0)
        return -1;
    if (asked.level != LEVEL_OFF)
        return error_new("the checkpoint was taken at level off, so nothing could supervise it: "
                         "restore it with --profile off");
    return 0;
}
