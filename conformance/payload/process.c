/* Signals, system calls and the attributes of a process. */
#include <linux/keyctl.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/syscall.h>

#include "payload.h"

VERB(idle, 0, "(prints ready, then the name of each signal; SIGTERM ends it with 42)")
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    puts("ready");
    for (;;) {
        int signal = sigwaitinfo(&all, NULL);

        if (signal >= SIGRTMIN)
            printf("RTMIN+%d\n", signal - SIGRTMIN);
        else if (signal > 0)
            puts(sigabbrev_np(signal));
        if (signal == SIGTERM)
            return 42;
    }
}

VERB(call, 1, "NAME|NUMBER[,ARGUMENT...]... (prints each system call with ok or its errno)")
{
    for (; *arguments; arguments++) {
        char *rest = *arguments;
        const char *name = strsep(&rest, ",");
        long call = *name <= '9' ? number(name) : seccomp_syscall_resolve_name(name);
        long values[6] = {0};

        for (size_t at = 0; rest && at < 6; at++)
            values[at] = number(strsep(&rest, ","));
        long result =
            syscall(call, values[0], values[1], values[2], values[3], values[4], values[5]);
        printf("%s %s\n", name, outcome(result));
    }
    return 0;
}

VERB(scheduler, 0, "")
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};

    MUST(syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0));
    printf("policy=%u nice=%d flags=%u\n", attributes.policy, attributes.nice,
           (unsigned)attributes.flags);
    return 0;
}

VERB(mempolicy, 0, "")
{
    unsigned long nodes[16] = {0};
    int mode = 0;

    MUST(syscall(SYS_get_mempolicy, &mode, nodes, sizeof(nodes) * 8, NULL, 0));
    printf("mode=%#x nodes=%#lx\n", (unsigned)mode, nodes[0]);
    return 0;
}

VERB(keyring, 0, "(describes the session keyring)")
{
    char description[512] = "";

    MUST(syscall(SYS_keyctl, KEYCTL_DESCRIBE, KEY_SPEC_SESSION_KEYRING, description,
                 sizeof(description)));
    puts(description);
    return 0;
}
