#include "linux/netns.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include <linux/nsfs.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/fd.h"
#include "linux/mount.h"

enum { STACK_SIZE = 128 * 1024 };

struct call {
    int namespace, result;
    int (*work)(void *context);
    void *context;
};

bool netns_is_current(int namespace)
{
    OWNED_FD int ours = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);

    return same_file(ours, namespace);
}

int netns_enter(int namespace)
{
    if (setns(namespace, CLONE_NEWNET) == 0 || netns_is_current(namespace))
        return 0;
    OWNED_FD int owner = ioctl(namespace, NS_GET_USERNS);
    if (owner < 0 || setns(owner, CLONE_NEWUSER) < 0 || setns(namespace, CLONE_NEWNET) < 0)
        return error_errno("join the network namespace");
    return 0;
}

static int run_call(void *context)
{
    struct call *call = context;

    call->result = netns_enter(call->namespace) ?: call->work(call->context);
    return 0;
}

static int call_in_child(int namespace, int (*work)(void *context), void *context)
{
    static _Alignas(16) char stack[STACK_SIZE];
    struct call call = {namespace, -1, work, context};
    pid_t child =
        clone(run_call, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | CLONE_FILES, &call);
    int status;

    if (child < 0 || waitpid(child, &status, __WCLONE) < 0)
        return error_errno("start a process for the network namespace");
    return status ? error_new("the process for the network namespace died") : call.result;
}

int netns_call(int namespace, int (*work)(void *context), void *context)
{
    OWNED_FD int ours = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);

    /* The first call shows that we can come back. */
    if (setns(ours, CLONE_NEWNET) < 0 || setns(namespace, CLONE_NEWNET) < 0)
        return call_in_child(namespace, work, context);

    int result = work(context);
    if (setns(ours, CLONE_NEWNET) < 0)
        abort();
    return result;
}
