#include "template/try.h"

#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/nobody.h"
#include "base/process.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/backing.h"
#include "linux/program.h"
#include "template/binds.h"
#include "template/devices.h"
#include "template/git.h"
#include "template/host_root.h"
#include "template/host_settings.h"
#include "template/identity.h"
#include "template/template.h"
#include "template/user.h"

#define RESOLVER_FILE "/etc/resolv.conf"

enum { RESOLVER_LIMIT = 1 << 16 };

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

/* Git reads these above every file, so they are only for a root whose /etc is not ours. */
static void add_git_identity(struct oci_process *process, const char *workspace)
{
    string_map identity = git_identity(workspace);

    for (size_t i = 0; i < identity.count; i++) {
        LIST_APPEND(process->env, arena_printf("GIT_CONFIG_KEY_%zu=%s", i, identity.items[i].key));
        LIST_APPEND(process->env,
                    arena_printf("GIT_CONFIG_VALUE_%zu=%s", i, identity.items[i].value));
    }
    if (identity.count)
        LIST_APPEND(process->env, arena_printf("GIT_CONFIG_COUNT=%zu", identity.count));
}

static int set_environment(struct making *making)
{
    const struct try_options *options = making->options;
    struct oci_process *process = making->config->process;
    bool has_repository =
        options->workspace && access(path_under(options->workspace, ".git"), F_OK) == 0;

    if (!options->rootfs)
        add_variables(process, identity_variables());
    if (!env_get(process->env, "LANG") && !env_get(process->env, "LC_ALL"))
        LIST_APPEND(process->env, "LANG=C.UTF-8");
    if (!options->rootfs || has_repository)
        add_variables(process, git_identity_variables());
    if (options->rootfs && has_repository)
        add_git_identity(process, options->workspace);
    if (options->terminal)
        LIST_APPEND(process->env, arena_printf("TERM=%s", getenv("TERM") ?: "xterm"));
    /* Root's tar restores owners, and fails where the user namespace has only one id. */
    if (geteuid() != 0 && process->user.uid == 0)
        LIST_APPEND(process->env, "TAR_OPTIONS=--no-same-owner");
    add_variables(process, options->defaults.env);
    add_variables(process, options->devices.env);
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
    if (policy_resolve(making->sources, making->config, &making->policy) < 0)
        return -1;
    /* A request does not undo an engine's read-only root, but here the caller is the engine. */
    making->volumes->ephemeral_root |= making->policy.root == ROOT_EPHEMERAL;
    making->volumes->ephemeral_root |=
        !making->options->rootfs && devices_change_programs(&making->options->devices);
    return 0;
}

/* No module is among the host's programs, so one that the caller names is shown to the sandbox. */
static int show_module(struct making *making)
{
    const struct try_options *given = making->options;
    struct oci_process *process = making->config->process;
    const char *name = process->args.items[0];
    char real[PATH_MAX];

    if (making->policy.isolation != ISOLATION_WASM || given->rootfs ||
        (given->workspace && *name != '/' && access(path_under(process->cwd, name), F_OK) == 0) ||
        program_format(name) <= PROGRAM_OTHER || !realpath(name, real))
        return 0;

    const char *path = arena_strdup(real);
    process->args.items = arena_copy(given->args.items, (given->args.count + 1) * sizeof(name));
    process->args.items[0] = path;
    if (host_root_shows(path) || (given->workspace && path_within(path, given->workspace)))
        return 0;
    FOR_EACH(bind, given->binds)
        if (path_within(path, bind->destination))
            return 0;

    struct try_options *options = arena_copy(given, sizeof(*given));
    LIST_APPEND(options->binds, (struct try_bind){path, path, false});
    making->options = options;
    return 0;
}

static int prefetch_backing(struct making *making)
{
    if (!making->options->continues_draft)
        backing_prefetch(volumes_plan(&making->policy, making->config, making->volumes),
                         making->options->draft || making->volumes->lasting);
    return 0;
}

static bool runs_as_nobody(const struct making *making)
{
    return making->policy.level != LEVEL_OFF && making->policy.privileges == PRIVILEGES_DROPPED &&
           making->account.ids.uid == 0 && geteuid() == 0 && !process_in_user_namespace();
}

static int size_shared_memory(struct making *making)
{
    uint64_t size = MIN(making->policy.memory, making->policy.disk);

    /* With no size, a tmpfs takes up to half of the machine's memory, as on the host. */
    FOR_EACH(mount, making->config->mounts)
        if (text_equal(mount->destination, "/dev/shm"))
            mount->options = text_split(
                arena_printf("nosuid nodev mode=1777 %s",
                             size == POLICY_NONE ? "" : arena_printf("size=%" PRIu64, size)),
                " ");
    return 0;
}

/* A mount point, a working directory or a hook's file there would be made in the frame. */
static bool adds_to_etc(const struct making *making)
{
    if (making->options->devices.hooks.count || making->options->devices.mounts.count)
        return true;
    FOR_EACH(bind, making->options->binds)
        if (path_within(bind->destination, "/etc"))
            return true;
    return path_within(making->options->workspace ?: "/", "/etc") ||
           path_within(making->config->process->cwd, "/etc");
}

static int fill_frame(struct making *making)
{
    const char *workspace = making->options->workspace;
    struct oci_config *config = making->config;
    OWNED_FD int root = dir_make(making->folder, config->root.path, 0755);
    string_list destinations = {0};

    FOR_EACH(bind, making->options->binds)
        LIST_APPEND(destinations, bind->destination);
    FOR_EACH(mount, making->options->devices.mounts)
        LIST_APPEND(destinations, path_clean(mount->destination));
    if (workspace) {
        LIST_APPEND(destinations, workspace);
        LIST_APPEND(destinations, git_outside_folder(workspace) ?: "/");
    }
    if (root < 0 ||
        host_root_fill(root, making->volumes->ephemeral_root, destinations, config,
                       making->volumes) < 0 ||
        host_settings_add(making->folder, root, !adds_to_etc(making), config) < 0 ||
        identity_write(root, &making->account, git_identity(workspace), &making->policy, config) <
            0)
        return -1;
    /* A workspace that is itself at or below /workspace keeps its real path. wazero follows no
     * absolute link. */
    if (workspace && !path_within(workspace, TEMPLATE_WORKSPACE) &&
        symlinkat(workspace + (making->policy.isolation == ISOLATION_WASM), root,
                  &TEMPLATE_WORKSPACE[1]) < 0)
        return error_errno("link " TEMPLATE_WORKSPACE);
    return 0;
}

/* Names are looked up only with `allow` or `network=engine`, and then as the host would. A server
 * such as fe80::1%wlan0 is out of an isolated sandbox's reach. The image's own file serves then,
 * since the gateway answers at any other address, and applies the host's search list itself. */
static bool image_needs_hosts_resolver(const struct policy *policy)
{
    const char *text = file_read(AT_FDCWD, RESOLVER_FILE, RESOLVER_LIMIT, NULL);

    return text && (policy->network != NETWORK_ISOLATED || !strchr(text, '%'));
}

static int show_host(struct making *making)
{
    static const char *const name_variables[] = {"USER", "LOGNAME"};
    struct oci_process *process = making->config->process;
    const char *name = runs_as_nobody(making) ? "nobody" : making->account.name;

    if (making->options->image && image_needs_hosts_resolver(&making->policy))
        template_add_mount(making->config, RESOLVER_FILE, "bind", RESOLVER_FILE,
                           "bind ro nosuid nodev noexec");
    if (making->options->rootfs)
        return 0;
    FOR_EACH_IN_ARRAY(variable, name_variables)
        if (name && !env_get(process->env, *variable))
            LIST_APPEND(process->env, arena_printf("%s=%s", *variable, name));
    return fill_frame(making);
}

static int add_devices(struct making *making)
{
    const struct oci_user *user = &making->config->process->user;
    bool as_nobody = runs_as_nobody(making);

    devices_apply(&making->options->devices, as_nobody ? NOBODY : user->uid,
                  as_nobody ? NOBODY : user->gid, making->config);
    return 0;
}

static int add_binds(struct making *making)
{
    return binds_add(making->options, runs_as_nobody(making), making->config, making->volumes);
}

static int make_home(struct making *making)
{
    if (making->options->rootfs)
        return 0;

    OWNED_FD int root = dir_make(making->folder, making->config->root.path, 0755);
    return root < 0 ? -1 : identity_make_home(root, &making->account, making->config);
}

static int (*const steps[])(struct making *) = {
    set_frame,      set_user,    set_environment,  set_working_directory,
    foresee_policy, show_module, prefetch_backing, size_shared_memory,
    show_host,      add_devices, add_binds,        make_home,
};

int template_try(const struct try_options *options, const struct policy_sources *sources,
                 int folder, struct oci_config *config, struct volume_request *volumes)
{
    struct making making = {options, sources, folder, config, .volumes = volumes};
    mode_t mask = umask(022);
    int result = 0;

    for (size_t i = 0; i < ARRAY_SIZE(steps) && result == 0; i++)
        result = steps[i](&making);
    umask(mask);
    if (result < 0)
        backing_drop_prefetched();
    return result;
}
