/* How the runtime starts the gateway. main.c is the process itself. */
#include "gateway/gateway.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/process.h"
#include "gateway/netns_helper.h"
#include "gateway/nftables.h"
#include "gateway/report.h"
#include "gateway/resolver.h"
#include "linux/netns.h"
#include "policy/update.h"
#include "policy/upstream.h"

bool gateway_wanted(const struct policy *policy)
{
    /* After `update` has closed all, processes may still hold sockets that led to a gateway. */
    return policy->network == NETWORK_ISOLATED &&
           (policy->allow.count || policy->allow_private.count || policy->ingress.count ||
            policy->credentials.count || policy_was_updated(policy, KEY_ALLOW) ||
            policy_was_updated(policy, KEY_ALLOW_PRIVATE));
}

int gateway_check(void)
{
    if (nftables_load() < 0 || resolver_load() < 0)
        return error_wrap("allow and ingress need the gateway");
    return 0;
}

int gateway_check_policy(const struct policy *policy, bool starts_at_once)
{
    struct upstream proxy = {0};

    if (policy->proxy && (upstream_parse(policy->proxy, &proxy) < 0 || upstream_check(&proxy) < 0))
        return -1;
    return gateway_wanted(policy) && !starts_at_once ? gateway_check() : 0;
}

char **gateway_loader_environment(void)
{
    static const char *const names[] = {"LD_LIBRARY_PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS"};
    char **kept = arena_array(ARRAY_SIZE(names) + 1, sizeof(*kept)), **next = kept;

    FOR_EACH_IN_ARRAY(name, names)
        if (getenv(*name))
            *next++ = arena_printf("%s=%s", *name, getenv(*name));
    return kept;
}

static int file_of(const struct schema *schema, const void *value)
{
    const char *text = json_format(schema_encode(schema, value), false);
    OWNED_FD int file = memfd_create("settings", MFD_CLOEXEC);

    if (file < 0 || fd_write_all(file, text, strlen(text)) < 0 || lseek(file, 0, SEEK_SET) < 0)
        return error_errno("write the gateway's settings");
    return fd_take(&file);
}

static int execute(const struct gateway_settings *settings)
{
    const int kept[] = {settings->inner, settings->outer,    settings->reports,
                        settings->busy,  settings->lifeline, settings->handovers};

    if (fd_close_others(STDERR_FILENO + 1, kept, ARRAY_SIZE(kept)) < 0 || fd_detach_stdio() < 0)
        return -1;
    int file = file_of(&gateway_settings_schema, settings);
    if (file < 0 || dup2(file, STDIN_FILENO) < 0)
        return file < 0 ? -1 : error_errno("pass on its settings");
    FOR_EACH_IN_ARRAY(fd, kept)
        if (*fd >= 0 && fcntl(*fd, F_SETFD, 0) < 0)
            return error_errno("pass on descriptor %d", *fd);
    execve("/proc/self/exe", (char *[]){(char[]){GATEWAY_PROGRAM}, NULL},
           gateway_loader_environment());
    return error_errno("execute /proc/self/exe");
}

int gateway_start(struct gateway_settings settings, struct gateway *gateway)
{
    OWNED_FD int busy = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    int pair[2], pipe[2], status;

    if (busy < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_errno("start the gateway: connect to it");
    OWNED_FD int ours = pair[0];
    OWNED_FD int theirs = pair[1];
    if (pipe2(pipe, O_CLOEXEC) < 0)
        return error_errno("start the gateway: connect to it");
    OWNED_FD int their_lifeline = pipe[0];
    OWNED_FD int lifeline = pipe[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_errno("start the gateway: fork");
    if (pid == 0) {
        settings.reports = theirs;
        settings.busy = busy;
        settings.lifeline = their_lifeline;
        report_outcome(theirs, execute(&settings));
        _exit(1);
    }
    fd_close(&theirs);

    OWNED_FD int process = process_pidfd(pid);
    if (process < 0 || report_await_outcome(ours, NULL) < 0) {
        struct error cause = error_save();

        kill(pid, SIGKILL);
        process_reap(pid, &status);
        error_restore(&cause);
        return error_wrap("start the gateway");
    }
    *gateway =
        (struct gateway){{{fd_take(&process), fd_take(&ours), fd_take(&busy), fd_take(&lifeline)}}};
    return 0;
}

void gateway_release(struct gateway *gateway)
{
    FOR_EACH_IN_ARRAY(fd, gateway->fds)
        fd_close(fd);
}

void gateway_end(struct gateway *gateway)
{
    siginfo_t ending;

    /* waitid fails at once unless we are its parent. */
    if (process_signal(gateway->process, SIGKILL) == 0)
        fd_wait_readable(gateway->process, -1);
    waitid(P_PIDFD, (id_t)gateway->process, &ending, WEXITED | WNOHANG);
    gateway_release(gateway);
}

int gateway_send_rules(const struct gateway *gateway, const struct policy *policy)
{
    struct gateway_rules rules = gateway_settings_of(policy).rules;
    OWNED_FD int file = file_of(&gateway_rules_schema, &rules);

    return file < 0 ? -1 : fd_send(gateway->reports, "", 1, &file, 1);
}

static int set_firewall(void *settings)
{
    return netns_helper_set_firewall(settings);
}

int gateway_set_firewall(struct gateway_settings settings)
{
    return gateway_check() < 0 ? -1 : netns_call(settings.inner, set_firewall, &settings);
}
