/* The keeper: PID 1 of a sandbox, or the subreaper of an exec, and the pid that the engine waits
 * for. It forwards signals, reaps, reports how the workload ended, and exits only when the
 * supervisor has written all output. If the supervisor dies, it takes the workload down.
 *
 * It is a static program without libc, so it maps no file of the host. It starts with every signal
 * blocked, with CAP_KILL as its only capability, and non-dumpable. */
#include <elf.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "backend/native/keeper/syscall.h"
#include "supervisor/keeper_protocol.h"

enum { PID_LIMIT = 1 << 22, KILLED = 128 + SIGKILL, SIGNAL_SET_SIZE = 8 };

#define ALLOW(number) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static const struct sock_filter allowed_calls[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, KEEPER_ARCH, 1, 0),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    ALLOW(SYS_ppoll),
    ALLOW(SYS_read),
    ALLOW(SYS_write),
    ALLOW(SYS_wait4),
    ALLOW(SYS_waitid),
    ALLOW(SYS_kill),
    ALLOW(SYS_exit_group),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
};

static long own_pid;
static long workload; /* 0 once it has ended */

static _Noreturn void leave(long code)
{
    for (;;)
        call(SYS_exit_group, code, 0, 0, 0, 0);
}

static void send_signal(long pid, long number)
{
    if (pid)
        call(SYS_kill, pid, number, 0, 0, 0);
}

static void report(const struct keeper_message *message)
{
    call(SYS_write, KEEPER_REPORTS, (long)message, sizeof(*message), 0, 0);
}

/* With no workload, a signal that would have ended one ends the sandbox. */
static void signal_workload(long number)
{
    if (workload != KEEPER_NO_WORKLOAD) {
        send_signal(workload, number);
    } else if (number == SIGKILL || number == SIGTERM || number == SIGINT) {
        workload = 0;
        report(&(struct keeper_message){.kind = KEEPER_ENDED, .value = (int32_t)number});
    }
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

/* Whether there was a child to collect. */
static bool reap(long pid, long options)
{
    static struct rusage usage;
    int status = 0;
    long child = call(SYS_wait4, pid, (long)&status, options | __WALL, (long)&usage, 0);

    if (child <= 0 || child != workload)
        return child > 0;
    if (WIFSTOPPED(status)) {
        /* As PID 1 it would have ignored Ctrl-Z, and no shell is there to continue it. */
        if (WSTOPSIG(status) != SIGSTOP)
            send_signal(-workload, SIGCONT);
        return true;
    }
    workload = 0;
    report(&(struct keeper_message){KEEPER_ENDED, status,
                                    nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime),
                                    (uint64_t)usage.ru_maxrss * 1024});
    return true;
}

static bool has_child(long kind, long pid)
{
    return call(SYS_waitid, kind, pid, 0, WEXITED | WNOHANG | WNOWAIT | __WALL, 0) != -ECHILD;
}

static void kill_tree(void)
{
    if (own_pid == 1) {
        send_signal(-1, SIGKILL);
        return;
    }
    /* The sandbox's /proc is not to be trusted, so we ask the kernel of each pid whether it is our
     * child. The children of one that dies become ours, and mostly lie just ahead. */
    for (long pid = own_pid; has_child(P_ALL, 0); pid = pid % PID_LIMIT + 1) {
        if (has_child(P_PID, pid)) {
            send_signal(pid, SIGKILL);
            reap(pid, 0);
        }
    }
}

static void obey_supervisor(void)
{
    static struct keeper_message order;

    if (call(SYS_read, KEEPER_ORDERS, (long)&order, sizeof(order), 0, 0) != sizeof(order)) {
        kill_tree();
        leave(KILLED);
    }
    if (order.kind == KEEPER_SIGNAL)
        signal_workload(order.value);
    else if (order.kind == KEEPER_KILL_TREE)
        kill_tree();
    else
        leave(order.value);
}

static void take_signal(long signals)
{
    static struct signalfd_siginfo received;

    if (call(SYS_read, signals, (long)&received, sizeof(received), 0, 0) != sizeof(received))
        return;
    if (received.ssi_signo != SIGCHLD)
        signal_workload(received.ssi_signo);
    else
        while (reap(-1, WNOHANG | WUNTRACED))
            continue;
}

/* CRIU cannot restore a program that maps the memory file that it was run from, so a copy of the
 * code takes its place. Where the host forbids that, only checkpoints are lost. */
static void unmap_program(void)
{
    enum { LARGEST_PAGE = 1 << 16 };
    extern const Elf64_Ehdr header __asm__("__ehdr_start");
    static _Alignas(LARGEST_PAGE) volatile char copy[LARGEST_PAGE];
    const char *code = (const char *)&header;
    long size = (long)((const Elf64_Phdr *)(code + header.e_phoff))->p_filesz;

    for (long i = 0; i < size; i++)
        copy[i] = code[i];
    if (call(SYS_mprotect, (long)copy, size, PROT_READ | PROT_EXEC, 0, 0) == 0)
        call(SYS_mremap, (long)copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, (long)code);
}

/* Returns the descriptor on which signals arrive. */
static long prepare(void)
{
    const struct sock_fprog filter = {sizeof(allowed_calls) / sizeof(allowed_calls[0]),
                                      (struct sock_filter *)allowed_calls};
    const uint64_t every_signal = UINT64_MAX;
    long signals = call(SYS_signalfd4, -1, (long)&every_signal, SIGNAL_SET_SIZE, 0, 0);

    unmap_program();
    own_pid = call(SYS_getpid, 0, 0, 0, 0, 0);
    if (signals < 0 ||
        call(SYS_read, KEEPER_WORKLOAD, (long)&workload, sizeof(workload), 0, 0) < 0 ||
        call(SYS_close, KEEPER_WORKLOAD, 0, 0, 0, 0) < 0 ||
        call(SYS_prctl, PR_SET_NAME, (long)"agentsbx-keeper", 0, 0, 0) < 0 ||
        call(SYS_prctl, PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 ||
        call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, (long)&filter, 0, 0) < 0)
        leave(KILLED);
    return signals;
}

ENTRY_POINT _Noreturn void keeper_main(void);

ENTRY_POINT _Noreturn void keeper_main(void)
{
    long signals = prepare();

    report(&(struct keeper_message){.kind = KEEPER_READY});
    for (;;) {
        struct pollfd watched[] = {{(int)signals, POLLIN, 0}, {KEEPER_ORDERS, POLLIN, 0}};

        call(SYS_ppoll, (long)watched, 2, 0, 0, 0);
        if (watched[0].revents)
            take_signal(signals);
        if (watched[1].revents)
            obey_supervisor();
    }
}
