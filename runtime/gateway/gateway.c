/* How the runtime starts the gateway. main.c is the process itself. */
#include "gateway/gateway.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/process.h"
#include "gateway/nftables.h"
#include "gateway/report.h"
#include "gateway/resolver.h"

bool gateway_wanted(const struct policy *policy)
{
    return policy->network == NETWORK_ISOLATED && (policy->allow.count || policy->ingress.count);
}

int gateway_check(void)
{
    if (nftables_load() < 0 || resolver_load() < 0)
        return error_wrap("allow and ingress need the gateway");
    return 0;
}

/* Only what the loader and a sanitizer read before main. confine_process wipes these too. */
static char **loader_environment(void)
{
    static const char *const names[] = {"LD_LIBRARY_PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS"};
    char **kept = arena_array(ARRAY_SIZE(names) + 1, sizeof(*kept)), **next = kept;

    FOR_EACH_IN_ARRAY(name, names)
        if (getenv(*name))
            *next++ = arena_printf("%s=%s", *name, getenv(*name));
    return kept;
}

static int execute(const struct gateway_settings *settings)
{
    const int kept[] = {settings->inner, settings->outer, settings->reports, settings->busy};
    const char *text = json_format(schema_encode(&gateway_settings_schema, settings), false);

    if (fd_close_others(STDERR_FILENO + 1, kept, ARRAY_SIZE(kept)) < 0 || fd_detach_stdio() < 0)
        return -1;
    int file = memfd_create("settings", MFD_CLOEXEC);
    if (file < 0 || fd_write_all(file, text, strlen(text)) < 0 || lseek(file, 0, SEEK_SET) < 0 ||
        dup2(file, STDIN_FILENO) < 0)
        return error_errno("write its settings");
    FOR_EACH_IN_ARRAY(fd, kept)
        if (fcntl(*fd, F_SETFD, 0) < 0)
            return error_errno("pass on descriptor %d", *fd);
    execve("/proc/self/exe", (char *[]){(char[]){GATEWAY_PROGRAM}, NULL}, loader_environment());
    return error_errno("execute /proc/self/exe");
}

int gateway_start(struct gateway_settings settings, struct gateway *gateway)
{
    OWNED_FD int busy = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    int pair[2], status;

    if (busy < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_errno("start the gateway: connect to it");
    OWNED_FD int ours = pair[0];
    OWNED_FD int theirs = pair[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_errno("start the gateway: fork");
    if (pid == 0) {
        settings.reports = theirs;
        settings.busy = busy;
        report_outcome(theirs, execute(&settings));
        _exit(1);
    }
    fd_close(&theirs);
    if (report_await_outcome(ours, NULL) < 0) {
        struct error cause = error_save();

        kill(pid, SIGKILL);
        process_reap(pid, &status);
        error_restore(&cause);
        return error_wrap("start the gateway");
    }
    *gateway = (struct gateway){pid, fd_take(&ours), fd_take(&busy)};
    return 0;
}
