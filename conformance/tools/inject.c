/* inject LOG PROCESS NUMBER fail|kill COMMAND...
 * Runs the command and, at one system call of one of its processes, fails that call with EIO or
 * kills the process. strace can't single out a process. Here each is named by its ancestry: "0" is
 * the command, "0.1" its first child or thread. LOG gets a line "PROCESS NUMBER CALL" for each call
 * that was counted, the last of which is the victim. Exits as the command does. */
#include <elf.h>
#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "conformance/tools/tool.h"

enum { PROCESS_LIMIT = 64, SYSCALL_STOP = SIGTRAP | 0x80 };

static struct process {
    pid_t pid;
    char name[64];
    long calls;
    int children;
    bool failing, waiting_for_name, released;
} processes[PROCESS_LIMIT];

static struct {
    FILE *log;
    const char *process;
    long number;
    bool kills, loaded, done;
} plan;

static struct process *find(pid_t pid)
{
    struct process *process = processes;

    while (process->pid && process->pid != pid && process < processes + PROCESS_LIMIT - 1)
        process++;
    process->pid = pid;
    return process;
}

/* On entry this voids the call, and on exit it sets the result. */
static void tamper(pid_t pid, bool entering)
{
    struct user_regs_struct registers;
    struct iovec all = {&registers, sizeof(registers)};

    ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &all);
#ifdef __x86_64__
    *(entering ? &registers.orig_rax : &registers.rax) = (unsigned long long)(entering ? -1 : -EIO);
#else
    if (entering)
        ptrace(PTRACE_SETREGSET, pid, NT_ARM_SYSTEM_CALL, &(struct iovec){&(int){-1}, sizeof(int)});
    else
        registers.regs[0] = (unsigned long long)-EIO;
#endif
    ptrace(PTRACE_SETREGSET, pid, NT_PRSTATUS, &all);
}

/* The kernel never fails these, or only by running out of memory, which aborts. */
static bool cannot_fail(const char *name)
{
    static const char names[] = " brk close exit exit_group futex getegid geteuid getpid getppid "
                                "getrandom gettid getuid madvise mmap mprotect munmap rseq "
                                "rt_sigaction rt_sigprocmask rt_sigreturn sched_yield "
                                "set_robust_list setitimer sigaltstack umask wait4 ";
    char word[64];

    snprintf(word, sizeof(word), " %s ", name);
    return strstr(names, word);
}

static void on_entry(struct process *process, int number)
{
    char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);

    /* The dynamic loader makes no fcntl, and the runtime begins with one. */
    plan.loaded |= number == SYS_fcntl;
    if (plan.loaded && !plan.done && name && !cannot_fail(name)) {
        fprintf(plan.log, "%s %ld %s\n", process->name, ++process->calls, name);
        plan.done = process->calls == plan.number && strcmp(process->name, plan.process) == 0;
        process->failing = plan.done && !plan.kills;
        if (process->failing)
            tamper(process->pid, true);
        else if (plan.done)
            kill(process->pid, SIGKILL);
    }
    free(name);
}

static void on_syscall(struct process *process)
{
    struct __ptrace_syscall_info call = {0};

    ptrace(PTRACE_GET_SYSCALL_INFO, process->pid, sizeof(call), &call);
    if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
        on_entry(process, (int)call.entry.nr);
    } else if (process->failing) {
        tamper(process->pid, false);
        process->failing = false;
    }
}

static void on_birth(struct process *parent)
{
    unsigned long pid = 0;

    ptrace(PTRACE_GETEVENTMSG, parent->pid, 0, &pid);
    struct process *child = find((pid_t)pid);
    char name[sizeof(child->name)];
    snprintf(name, sizeof(name), "%.48s.%d", parent->name, ++parent->children);
    memcpy(child->name, name, sizeof(name));
    if (child->waiting_for_name)
        ptrace(PTRACE_SYSCALL, child->pid, 0, 0);
}

/* The workload, a hook or a program of the host's is not ours to disturb. */
static bool runs_runtime(pid_t pid)
{
    char path[64], arguments[4096] = "";

    snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool found = read(fd, arguments, sizeof(arguments) - 1) > 0 && strstr(arguments, "agentsbx");
    close(fd);
    return found;
}

static void on_stop(struct process *process, int status)
{
    int event = status >> 16,
        signal = event || WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);

    if (!process->name[0]) {
        process->waiting_for_name = true;
        return;
    }
    if (WSTOPSIG(status) == SYSCALL_STOP)
        on_syscall(process);
    else if (event >= PTRACE_EVENT_FORK && event <= PTRACE_EVENT_CLONE)
        on_birth(process);
    else if (event == PTRACE_EVENT_EXEC)
        process->released = !runs_runtime(process->pid);
    ptrace(process->released || (plan.done && !process->failing) ? PTRACE_DETACH : PTRACE_SYSCALL,
           process->pid, 0, signal);
}

static pid_t start(char **command)
{
    int gate[2];
    pid_t pid = pipe2(gate, O_CLOEXEC) < 0 ? -1 : fork();

    if (pid == 0) {
        close(gate[1]);
        if (read(gate[0], &(char){0}, 1) == 0)
            execvp(command[0], command);
        _exit(127);
    }
    if (pid < 0 || ptrace(PTRACE_SEIZE, pid, 0,
                          PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                              PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC) < 0)
        err(2, "trace %s", command[0]);
    close(gate[1]);
    find(pid)->name[0] = '0';
    return pid;
}

int main(int argc, char **argv)
{
    if (argc < 6)
        errx(2, "usage: inject LOG PROCESS NUMBER fail|kill COMMAND...");
    plan.log = fopen(argv[1], "we");
    plan.process = argv[2];
    plan.number = strtol(argv[3], NULL, 10);
    plan.kills = strcmp(argv[4], "kill") == 0;
    if (!plan.log)
        err(2, "%s", argv[1]);

    pid_t command = start(argv + 5);
    for (;;) {
        int status;
        pid_t pid = waitpid(-1, &status, __WALL);

        if (pid < 0)
            err(2, "wait");
        if (WIFSTOPPED(status))
            on_stop(find(pid), status);
        else if (pid == command)
            return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
}
