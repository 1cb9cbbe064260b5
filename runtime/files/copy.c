/* The command packs the source, and a child unpacks it. Whichever of the two works on the sandbox's
 * side does so as root of its user namespace. The child outlives a command that is killed, to
 * remove what it has half made. */
#include "files/copy.h"

#include <libgen.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/deliver.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/progress.h"
#include "base/safepath.h"
#include "base/task.h"
#include "base/text.h"
#include "files/layer.h"
#include "linux/namespaces.h"
#include "supervisor/layer.h"

struct copy {
    const struct copy_request *request;
    int root, users; /* the container's */
    int pipe[2];
    struct delivery delivery;
};

/* The supervisor holds the root of a sandbox that has volumes until `delete`. */
static int reach_stopped(const struct container *container, struct copy *copy)
{
    struct layer layer;

    if (layer_open(container, LAYER_ROOT, &layer) < 0)
        return error_new("container not running: without scratch space or an ephemeral root, cp "
                         "needs a sandbox that runs");
    copy->root = layer.folder;
    copy->users = layer.users;
    return 0;
}

static int reach_container(const struct container *container, struct copy *copy)
{
    struct process_id init = container->state.init;
    struct namespaces namespaces;
    int result = namespaces_open_process(init.pid, &namespaces);

    copy->users = fd_take(namespaces_file(&namespaces, CLONE_NEWUSER));
    namespaces_close(&namespaces);
    copy->root = open(arena_printf("/proc/%d/root", init.pid), O_PATH | O_CLOEXEC);
    if (copy->root < 0)
        result = error_errno("open the root of %s", container->id);

    /* Checked afterwards: they are the container's only if the pid is still its. */
    struct error cause = error_save();
    OWNED_FD int alive = process_open(init);
    if (alive < 0)
        return reach_stopped(container, copy);
    error_restore(&cause);
    return result;
}

/* `root` is -1 for a path on the host. */
static int open_path(int root, const char *path)
{
    OWNED_FD int fd = root < 0 ? open(path, O_PATH | O_CLOEXEC) : safepath_open(root, path, O_PATH);

    if (fd < 0)
        return root < 0 ? error_errno("open %s", path) : -1;
    if (archive_is_kernel_file(fd))
        return error_new("%s is one of the kernel's own files: read or write it with exec", path);
    return fd_take(&fd);
}

static mode_t type_of(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

/* As cp(1) has it: into a folder that exists, and otherwise under the destination's own name. */
static int find_destination(const struct copy_request *request, int root, struct delivery *delivery)
{
    const char *source_name = basename(arena_strdup(request->source));
    const char *path = request->destination;
    OWNED_FD int existing = open_path(root, path);
    char resolved[PATH_MAX];

    if (existing < 0 && error_number() != ENOENT)
        return -1;
    if (type_of(existing) == S_IFDIR) {
        delivery->folder = fd_take(&existing);
        delivery->name =
            text_equal(source_name, "/") || text_equal(source_name, "..") ? "." : source_name;
        return 0;
    }
    if (existing >= 0 && type_of(existing) != S_IFREG)
        return error_new("%s is neither a file nor a folder, so it is not replaced", path);
    /* A link that the user names stays, and the file behind it is replaced. */
    if (existing >= 0 && root < 0 && realpath(path, resolved))
        path = resolved;
    delivery->name = basename(arena_strdup(path));
    delivery->folder_only = text_ends_with(path, "/");
    delivery->folder = open_path(root, dirname(arena_strdup(path)));
    return delivery->folder < 0 ? -1 : 0;
}

static int receive(void *context)
{
    struct copy *copy = context;
    bool inward = copy->request->inward;
    sigset_t all;

    /* Out of the reach of Ctrl-C and of a kill of the command's process group. */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setpgid(0, 0);
    fd_close(&copy->pipe[1]);

    OWNED_STREAM FILE *in = archive_stream(copy->pipe[0], "r");
    if (!in || (inward && layer_join_users(copy->users) < 0) ||
        find_destination(copy->request, inward ? copy->root : -1, &copy->delivery) < 0)
        return -1;
    return archive_deliver(in, &copy->delivery);
}

static int send_source(struct copy *copy)
{
    const struct copy_request *request = copy->request;
    const struct pack_options options = {.skipped_name = copy->delivery.staging_name,
                                         .max_bytes = request->max_bytes,
                                         .max_files = request->max_files};
    OWNED_STREAM FILE *out = archive_stream(fd_take(&copy->pipe[1]), "w");

    if (!out || (!request->inward && layer_join_users(copy->users) < 0))
        return -1;

    OWNED_FD int source = open_path(request->inward ? -1 : copy->root, request->source);
    return source < 0 ? -1 : archive_pack(source, out, &options);
}

static int transfer(struct copy *copy)
{
    struct task receiver;

    if (pipe2(copy->pipe, O_CLOEXEC) < 0)
        return error_errno("make a pipe");
    if (task_start(&receiver, receive, copy) < 0)
        return -1;
    fd_close(&copy->pipe[0]);
    progress_begin("copying", 0);

    int sent = send_source(copy);
    struct error cause = error_save();
    int received = task_finish(&receiver);
    progress_end();
    /* When one side fails, the other sees no more than a broken pipe. */
    if (sent < 0 && cause.number != EPIPE)
        error_restore(&cause);
    else if (received < 0)
        error_new("%s", arena_strdup(error_message()));
    return sent < 0 || received < 0 ? -1 : 0;
}

int container_copy(const struct container *container, const struct copy_request *request)
{
    struct copy copy = {
        .request = request,
        .delivery = {.staging_name = arena_printf(".agentsbx-cp-%08x", arc4random()),
                     .untrusted = !request->inward,
                     .uid = (uid_t)-1,
                     .gid = (gid_t)-1},
    };

    /* While `create` holds the lock, the first process may still have the host's root. */
    if (container_lock(container, LOCK_SHARED) < 0 || reach_container(container, &copy) < 0 ||
        container_lock(container, LOCK_NONE) < 0)
        return -1;
    if (request->inward) {
        copy.delivery.uid = container->stored.process.user.uid;
        copy.delivery.gid = container->stored.process.user.gid;
    }
    return transfer(&copy);
}
