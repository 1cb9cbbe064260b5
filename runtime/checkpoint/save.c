/* `checkpoint`. */
#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "checkpoint/external.h"
#include "container/lifecycle.h"
#include "container/secrets.h"
#include "linux/mount.h"

enum { SUPERVISOR_EXIT_MILLISECONDS = 30000 };

struct saving {
    const struct container *container;
    const struct checkpoint_options *options;
    struct criu_request request;
    struct metadata metadata;
    int networks[2]; /* the first process's, and the workload's if that is another */
    int hold;        /* while it is open, the sandbox's clock stands still */
    bool paused, isolated;
};

/* At level off there is nobody to ask. */
static int ask(const struct saving *saving, enum control_kind kind, int *fds)
{
    struct supervisor_address supervisor = container_supervisor(saving->container);

    return supervisor.id.pid ? supervisor_ask(supervisor, CONTROL(kind), fds) : 0;
}

static int begin(struct saving *saving)
{
    const struct container *container = saving->container;
    const struct checkpoint_options *options = saving->options;
    const struct plan *plan = &container->stored.plan;

    if (checkpoint_check_container(container) < 0 ||
        criu_begin(&saving->request, options->images, "dump.log", &options->settings) < 0)
        return -1;
    saving->metadata = (struct metadata){
        .version = METADATA_VERSION,
        .policy = policy_save(&container->stored.policy),
        .shape = {.terminal = container->config.process && container->config.process->terminal,
                  .own_pids = container->state.own_pids,
                  .ephemeral = volume_find(plan->volumes, VOLUME_ROOT)},
        .scratch = container->state.scratch,
        .volumes = container->stored.volumes};
    saving->metadata.volumes.draft = saving->metadata.volumes.lasting = NULL;
    saving->isolated = plan->isolated;
    saving->paused = container_status(container) == STATUS_PAUSED;
    lazy_criu_set_pid(container->state.init.pid);
    lazy_criu_set_leave_running(options->leave_running);
    lazy_criu_set_tcp_skip_in_flight(options->skip_in_flight);
    lazy_criu_set_link_remap(options->link_remap);
    /* Programs keep large temporary files open after deleting them. */
    lazy_criu_set_ghost_limit(UINT32_MAX);

    const char *freezer = cgroup_folder(&container->state.cgroup, "freezer");
    return freezer && lazy_criu_set_freeze_cgroup(freezer) < 0
               ? error_new("libcriu is out of memory")
               : 0;
}

static int choose_parent(struct saving *saving)
{
    const struct checkpoint_options *options = saving->options;
    struct stat status;

    lazy_criu_set_track_mem(options->pre_dump || !text_empty(options->parent));
    if (text_empty(options->parent))
        return 0;
    if (options->parent[0] == '/')
        return error_new("--parent-path must be relative to --image-path");
    if (fstatat(options->images, arena_printf("%s/", options->parent), &status, 0) < 0)
        return error_errno("invalid --parent-path %s", options->parent);
    return lazy_criu_set_parent_images(options->parent) < 0 ? error_new("libcriu is out of memory")
                                                            : 0;
}

static int choose_page_server(struct saving *saving)
{
    const char *server = saving->options->page_server;
    uint64_t port;

    if (text_empty(server))
        return 0;
    const char *colon = strrchr(server, ':');
    if (!colon || colon == server || text_to_uint(colon + 1, UINT16_MAX, &port) < 0)
        return error_new("--page-server: \"%s\" is not ADDRESS:PORT", server);
    size_t brackets = server[0] == '[' && colon[-1] == ']';
    /* It reports a failure even when it succeeds. */
    lazy_criu_set_page_server_address_port(
        arena_copy(server + brackets, (size_t)(colon - server) - 2 * brackets), (int)port);
    return 0;
}

static int declare_namespace(int namespace, const char *type, const char *key)
{
    struct stat status;

    if (fstat(namespace, &status) < 0)
        return error_errno("find the container's %s namespace", type);
    if (lazy_criu_add_external(arena_printf("%s[%ju]:%s", type, (uintmax_t)status.st_ino, key)) < 0)
        return error_new("libcriu is out of memory");
    return 0;
}

static int open_namespace(const struct saving *saving, const char *type)
{
    return open(arena_printf("/proc/%d/ns/%s", saving->container->state.init.pid, type),
                O_RDONLY | O_CLOEXEC);
}

static int declare_namespaces(struct saving *saving)
{
    int *networks = saving->networks;
    OWNED_FD int pids = open_namespace(saving, "pid");

    if (ask(saving, CONTROL_NETWORK, networks) < 0)
        return -1;
    fd_close(&networks[0]);
    networks[0] = open_namespace(saving, "net");
    if (same_file(networks[0], networks[1]))
        fd_close(&networks[1]);
    saving->metadata.shape.two_networks = networks[1] >= 0;
    if (declare_namespace(networks[0], "net", CRIU_OUTER_NETWORK) < 0 ||
        (networks[1] >= 0 && declare_namespace(networks[1], "net", CRIU_INNER_NETWORK) < 0))
        return -1;
    return saving->container->state.own_pids ? 0 : declare_namespace(pids, "pid", CRIU_SHARED_PIDS);
}

static int declare_files(struct saving *saving)
{
    return mounts_declare(saving->container, &saving->metadata) < 0
               ? -1
               : streams_declare(saving->container, &saving->metadata);
}

/* CRIU holds the lock and the clock too, since it lets the processes go only after our death. */
static int hold(struct saving *saving)
{
    if (ask(saving, CONTROL_HOLD, &saving->hold) < 0 ||
        (saving->hold >= 0 && criu_inherit(&saving->request, saving->hold, NULL) < 0))
        return -1;
    return criu_inherit(&saving->request, saving->container->dir, NULL);
}

/* From outside, CRIU cuts off the whole namespace with iptables, neighbours and all. From inside it
 * locks only the connections that it saves, but it reaches no page server and no second namespace.
 */
static int enter_network(void *context)
{
    const struct saving *saving = context;

    /* The images hold the sandbox's secrets. */
    umask(077);
    if (saving->networks[1] >= 0 || !text_empty(saving->options->page_server))
        return 0;
    return setns(saving->networks[0], CLONE_NEWNET) < 0 ? error_errno("join its network") : 0;
}

/* The engine stops reading when CRIU kills the keeper, so the supervisor finishes first. */
static int dismiss_supervisor(const struct saving *saving)
{
    if (ask(saving, CONTROL_CHECKPOINTED, NULL) < 0)
        return -1;
    if (saving->hold >= 0)
        fd_wait_readable(saving->hold, SUPERVISOR_EXIT_MILLISECONDS);
    return 0;
}

/* CRIU would restore the kernel's table of connections, and those that led to this gateway would
 * then hang. Without it they reach the next gateway, which resets them. */
static int forget_tracked_connections(int images)
{
    string_list names;

    if (dir_list(images, ".", &names) < 0)
        return -1;
    FOR_EACH(name, names)
        if ((text_after(*name, "netns-ct-") || text_after(*name, "netns-exp-")) &&
            unlinkat(images, *name, 0) < 0)
            return error_errno("remove %s from the images", *name);
    return 0;
}

static int complete(struct saving *saving)
{
    const struct checkpoint_options *options = saving->options;

    saving->metadata.budget = container_budget(saving->container);
    if (!saving->metadata.budget || secrets_carry(saving->container->dir, options->images) < 0 ||
        (saving->isolated && forget_tracked_connections(options->images) < 0) ||
        (options->while_stopped
             ? options->while_stopped(options->context)
             : files_save(saving->container, options->images, &saving->metadata)) < 0 ||
        metadata_write(options->images, &saving->metadata) < 0)
        return -1;
    return options->leave_running ? 0 : dismiss_supervisor(saving);
}

static int on_stage(void *context, const char *stage, pid_t root)
{
    struct saving *saving = context;
    optional_int status_fd = saving->options->status_fd;

    (void)root;
    if (text_equal(stage, "post-dump") && !saving->options->pre_dump)
        return complete(saving);
    if (text_equal(stage, "status-ready") && status_fd.set) {
        OWNED_FD int fd = (int)status_fd.value;

        return fd_write_all(fd, "", 1) < 0 ? error_wrap("--status-fd") : 0;
    }
    return 0;
}

static int dump(struct saving *saving)
{
    const struct checkpoint_options *options = saving->options;

    /* An earlier checkpoint in this folder is about to be overwritten. */
    unlinkat(options->images, METADATA_FILE, 0);
    int result =
        criu_perform(&saving->request, options->pre_dump ? lazy_criu_pre_dump : lazy_criu_dump);
    struct error cause = error_save();
    if (result < 0)
        unlinkat(options->images, METADATA_FILE, 0);
    /* CRIU freezes and thaws as it likes, and may have died in between. */
    enum container_status status = container_status(saving->container);
    if (status == (saving->paused ? STATUS_RUNNING : STATUS_PAUSED) &&
        cgroup_freeze(&saving->container->state.cgroup, saving->paused) < 0)
        return -1;
    error_restore(&cause);
    return result;
}

static int (*const steps[])(struct saving *) = {
    begin, choose_parent, choose_page_server, declare_namespaces, declare_files, hold, dump,
};

int checkpoint_save(const struct container *container, const struct checkpoint_options *options)
{
    struct saving saving = {container, options, .networks = {-1, -1}, .hold = -1};
    int result = 0;

    saving.request = (struct criu_request){
        .prepare = enter_network, .on_stage = on_stage, .context = &saving, .work = -1};
    for (size_t i = 0; i < ARRAY_SIZE(steps) && result >= 0; i++)
        result = steps[i](&saving);
    criu_end(&saving.request);
    fd_close(&saving.networks[0]);
    fd_close(&saving.networks[1]);
    fd_close(&saving.hold);
    return result;
}
