#include "files/layer.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/arena.h"
#include "base/task.h"
#include "linux/credentials.h"

int layer_check(const struct container *container)
{
    struct policy policy;

    if (policy_load(container->state.policy, &policy) < 0)
        return -1;
    if (policy.level == LEVEL_OFF || policy.root != ROOT_EPHEMERAL)
        return error_new("%s has no ephemeral root: start it with --set root=ephemeral",
                         container->id);
    return 0;
}

static int fetch(const struct container *container, struct layer *layer)
{
    int handles[] = {-1, -1};

    if (supervisor_ask(container_supervisor(container), CONTROL(CONTROL_LAYER), handles) < 0)
        return error_wrap("reach the files of %s", container->id);
    *layer = (struct layer){handles[0], handles[1]};
    return 0;
}

int layer_open(const struct container *container, struct layer *layer)
{
    return layer_check(container) < 0 ? -1 : fetch(container, layer);
}

void layer_close(struct layer *layer)
{
    fd_close(&layer->folder);
    fd_close(&layer->users);
}

int layer_join_users(int users)
{
    if (users < 0)
        return 0;
    if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 || setns(users, CLONE_NEWUSER) < 0)
        return error_errno("join the sandbox's user namespace");
    return credentials_become_root();
}

const char *layer_attribute(const char *name)
{
    return arena_printf("%s.overlay.%s", process_in_user_namespace() ? "user" : "trusted", name);
}

struct saving {
    struct layer layer;
    FILE *out;
};

static int pack(const struct saving *saving)
{
    /* These tie a file to one mount of the overlay. Opaque folders and whiteouts are kept. */
    static const char *const transient[] = {"origin", "impure", "uuid", "nlink", "upper"};
    struct pack_options options = {.exact = true};

    FOR_EACH_IN_ARRAY(name, transient)
        LIST_APPEND(options.skipped_attributes, layer_attribute(*name));
    /* The mount's context gives every file its label. */
    LIST_APPEND(options.skipped_attributes, "security.selinux");
    return archive_pack(saving->layer.folder, saving->out, &options);
}

static int pack_as_its_root(void *context)
{
    const struct saving *saving = context;

    if (layer_join_users(saving->layer.users) < 0)
        return -1;
    /* We share the caller's locks, and the sandbox may stay paused until they go. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pack(saving);
}

int layer_save(const struct container *container, FILE *out)
{
    struct saving saving = {.out = out};
    struct task task;
    int result;

    if (fflush(out) != 0)
        return error_errno("write");
    if (fetch(container, &saving.layer) < 0)
        return -1;
    if (saving.layer.users < 0)
        result = pack(&saving);
    else
        result = task_start(&task, pack_as_its_root, &saving) < 0 ? -1 : task_finish(&task);
    layer_close(&saving.layer);
    return result;
}
