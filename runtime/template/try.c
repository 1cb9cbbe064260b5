#include "template/try.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/safepath.h"
#include "base/text.h"
#include "template/binds.h"
#include "template/host_root.h"
#include "template/template.h"
#include "template/user.h"

#define RESOLVER_FILE "/etc/resolv.conf"

/* What the steps below share. */
struct making {
    const struct try_options *options;
    const struct policy_sources *sources;
    int folder;
    struct oci_config *config;
    struct volume_request *volumes;
    struct account account;
    struct policy policy;
};

const char *try_workspace_destination(const struct try_options *options)
{
    return options->rootfs ? TEMPLATE_WORKSPACE : options->workspace;
}

static int set_frame(struct making *making)
{
    struct oci_config *config = making->config;

    /* The host's network is the outer one, from which `allow` dials. The policy isolates. */
    *config = template_base(geteuid() != 0, false);
    LIST_APPEND(config->linux.namespaces, (struct oci_namespace){.type = CLONE_NEWCGROUP});
    /* What the host mounts later would arrive writable. */
    config->linux.rootfs_propagation = MS_PRIVATE | MS_REC;
    config->root.path = making->options->rootfs ?: config->root.path;
    making->volumes->writable_tmp = true;
    making->volumes->private_root = making->options->rootfs;
    making->volumes->ephemeral_root = making->options->image;
    config->process->args = making->options->args;
    config->process->terminal = making->options->terminal;
    return 0;
}

static int set_user(struct making *making)
{
    struct oci_config *config = making->config;
    struct oci_user *user = &config->process->user;

    if (account_choose(making->options, &making->account) < 0)
        return -1;
    *user = making->account.ids;
    /* A user has one id to give, which appears as whatever the command runs as. */
    FOR_EACH(range, config->linux.uid_mappings)
        range->container_id = user->uid;
    FOR_EACH(range, config->linux.gid_mappings)
        range->container_id = user->gid;
    /* What tar, install and package managers expect of root. */
    if (user->uid == 0)
        config->process->capabilities =
            template_capabilities("CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_KILL "
                                  "CAP_NET_BIND_SERVICE CAP_SETGID CAP_SETUID");
    return 0;
}

static void add_variables(struct oci_process *process, string_list variables)
{
    FOR_EACH(variable, variables)
        LIST_APPEND(process->env, *variable);
}

static int set_environment(struct making *making)
{
    const struct try_options *options = making->options;
    struct oci_process *process = making->config->process;

    LIST_APPEND(process->env, "LANG=C.UTF-8");
    if (options->terminal)
        LIST_APPEND(process->env, arena_printf("TERM=%s", getenv("TERM") ?: "xterm"));
    /* Root's tar restores owners, and fails where the user namespace has only one id. */
    if (geteuid() != 0 && process->user.uid == 0)
        LIST_APPEND(process->env, "TAR_OPTIONS=--no-same-owner");
    add_variables(process, options->defaults.env);
    add_variables(process, options->env);
    return 0;
}

static int set_working_directory(struct making *making)
{
    const struct try_options *options = making->options;
    const char *usual = options->workspace                  ? try_workspace_destination(options)
                        : text_empty(options->defaults.cwd) ? "/tmp"
                                                            : options->defaults.cwd;

    making->config->process->cwd = path_clean(path_under(usual, options->cwd ?: "."));
    return 0;
}

/* `create` resolves it again and enforces it. Here it only shapes the mounts. */
static int foresee_policy(struct making *making)
{
    return policy_resolve(making->sources, making->config, &making->policy);
}

static int show_host(struct making *making)
{
    size_t first = making->config->mounts.count;

    /* Names are looked up only with `allow` or `network=engine`, and then as the host would. */
    if (making->options->image && access(RESOLVER_FILE, R_OK) == 0)
        template_add_mount(making->config, RESOLVER_FILE, "bind", RESOLVER_FILE,
                           "bind ro nosuid nodev noexec");
    if (making->options->rootfs)
        return 0;
    if (host_root_frame(making->folder, making->options, &making->account, making->config) < 0)
        return -1;
    for (size_t i = first; i < making->config->mounts.count; i++)
        if (!text_after(making->config->mounts.items[i].destination, "/etc/"))
            LIST_APPEND(making->volumes->overlays, making->config->mounts.items[i].destination);
    return 0;
}

static int add_binds(struct making *making)
{
    return binds_add(making->options, &making->policy, making->config, making->volumes);
}

static int (*const steps[])(struct making *) = {
    set_frame,      set_user,  set_environment, set_working_directory,
    foresee_policy, show_host, add_binds,
};

int template_try(const struct try_options *options, const struct policy_sources *sources,
                 int folder, struct oci_config *config, struct volume_request *volumes)
{
    struct making making = {options, sources, folder, config, .volumes = volumes};

    FOR_EACH_IN_ARRAY(step, steps)
        if ((*step)(&making) < 0)
            return -1;
    return 0;
}
