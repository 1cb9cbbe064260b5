#include "checkpoint/criu.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/channel.h"
#include "base/file.h"
#include "base/library.h"
#include "base/text.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum { LOG_LIMIT = 64 << 20 };

/* Between us and the child that becomes CRIU. */
enum {
    CRIU_ATTACHED,    /* to the child: it is in its cgroup */
    CRIU_WORK_FOLDER, /* from the child, with that folder as its own mount namespace has it */
};

#define DEFINE(function, type) typeof(type) *lazy_##function;
#define LIST_SYMBOL(function, type) LAZY_SYMBOL(function),
LIBCRIU_FUNCTIONS(DEFINE)

static const struct word cgroup_modes[] = {{"soft", LIBCRIU_CGROUPS_SOFT},
                                           {"full", LIBCRIU_CGROUPS_FULL},
                                           {"strict", LIBCRIU_CGROUPS_STRICT},
                                           {"ignore", LIBCRIU_CGROUPS_IGNORE},
                                           {0}};

/* libcriu's callback takes no context. */
static struct criu_request *current;
static bool stage_failed;

/* Engines call us with a short PATH or none, and CRIU itself runs tar and iptables. */
static const char *search_path(void)
{
    return text_empty(getenv("PATH")) ? SYSTEM_PATH
                                      : arena_printf("%s:" SYSTEM_PATH, getenv("PATH"));
}

static const char *find_program(void)
{
    string_list folders = text_split(search_path(), ":");

    FOR_EACH(folder, folders)
        if (**folder == '/' && access(arena_printf("%s/criu", *folder), X_OK) == 0)
            return arena_printf("%s/criu", *folder);
    return NULL;
}

int criu_find(void)
{
    static const struct library_symbol symbols[] = {LIBCRIU_FUNCTIONS(LIST_SYMBOL)};

    if (geteuid() != 0 || process_in_user_namespace())
        return error_new("CRIU needs the host's root: run agentsbx as root");
    if (!find_program())
        return error_new("the criu program is missing: install criu 3.17 or later");
    return library_load("libcriu.so.2", "criu 3.17 or later", symbols, ARRAY_SIZE(symbols));
}

static int on_notify(char *stage, LIBCRIU_NOTIFICATION detail)
{
    if (current->on_stage(current->context, stage, lazy_criu_notify_pid(detail)) == 0)
        return 0;
    stage_failed = true;
    return -1;
}

static void pass_settings(const struct criu_settings *settings)
{
    lazy_criu_set_tcp_established(settings->tcp_established);
    lazy_criu_set_ext_unix_sk(settings->external_sockets);
    lazy_criu_set_shell_job(settings->shell_job);
    lazy_criu_set_file_locks(settings->file_locks);
    lazy_criu_set_auto_dedup(settings->auto_dedup);
    /* A terminal's master is the engine's or the supervisor's. */
    lazy_criu_set_orphan_pts_master(true);
    lazy_criu_set_notify_cb(on_notify);
}

int criu_begin(struct criu_request *request, int images, const char *log,
               const struct criu_settings *settings)
{
    const struct word *mode = word_by_name(
        cgroup_modes, text_empty(settings->cgroup_mode) ? "soft" : settings->cgroup_mode);
    char folder[PATH_MAX] = "";

    request->work = -1;
    if (!mode)
        return error_new("--manage-cgroups-mode: \"%s\" is not soft, full, strict or ignore",
                         settings->cgroup_mode);
    if (criu_find() < 0)
        return -1;
    request->lazy_pages = settings->lazy_pages;
    request->work = text_empty(settings->work) ? dir_make(images, ".", 0700)
                                               : dir_make(AT_FDCWD, settings->work, 0700);
    if (request->work < 0)
        return error_wrap("--work-path");
    if (readlink(fd_path(request->work, NULL), folder, sizeof(folder) - 1) < 0)
        return error_errno("--work-path");
    request->log = arena_printf("%s/%s", folder, log);
    /* Or an earlier run's error could pass for this one's. */
    unlinkat(request->work, log, 0);
    if (lazy_criu_init_opts() < 0 || lazy_criu_set_log_file(log) < 0)
        return error_new("libcriu is out of memory");
    lazy_criu_set_images_dir_fd(images);
    lazy_criu_set_work_dir_fd(request->work);
    lazy_criu_set_manage_cgroups_mode(mode->value);
    pass_settings(settings);
    return 0;
}

int criu_inherit(struct criu_request *request, int fd, const char *key)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    if (copy < 0)
        return error_errno("pass a descriptor to CRIU");
    LIST_APPEND(request->inherited, copy);
    return key && lazy_criu_add_inherit_fd(copy, key) < 0 ? error_new("libcriu is out of memory")
                                                          : 0;
}

void criu_end(struct criu_request *request)
{
    fd_close(&request->work);
    FOR_EACH(fd, request->inherited)
        fd_close(fd);
}

static int keep_inherited(struct criu_request *request, int service, int channel)
{
    LIST_APPEND(request->inherited, service);
    FOR_EACH(fd, request->inherited)
        if (fcntl(*fd, F_SETFD, 0) < 0)
            return error_errno("pass a descriptor to CRIU");
    LIST_APPEND(request->inherited, channel);
    return fd_close_others(STDERR_FILENO + 1, request->inherited.items, request->inherited.count);
}

/* CRIU reaches the work folder through its client's descriptor, and mounts on it. So the client
 * needs one from the new namespace. */
static int leave_mounts(const struct criu_request *request, int channel)
{
    if (fchdir(request->work) < 0 || unshare(CLONE_NEWNS) < 0)
        return error_errno("make a mount namespace");
    OWNED_FD int work = dir_make(AT_FDCWD, ".", 0700);
    return work < 0 ? -1 : channel_send(channel, CRIU_WORK_FOLDER, 0, NULL, work);
}

static int follow_to_mounts(const struct criu_request *request, int channel)
{
    struct channel_message message;
    OWNED_FD int work = -1;

    if (channel_receive(channel, &message, &work) < 0)
        return -1;
    return dup3(work, request->work, O_CLOEXEC) < 0 ? error_errno("start CRIU") : 0;
}

/* Returns only on failure. */
static int execute(struct criu_request *request, int service, int channel)
{
    const char *program = find_program();
    string_list words =
        text_split(request->lazy_pages ? "criu --lazy-pages swrk" : "criu swrk", " ");
    struct channel_message go;

    LIST_APPEND(words, arena_printf("%d", service));
    if (channel_receive(channel, &go, NULL) < 0 || go.kind != CRIU_ATTACHED ||
        (request->own_mounts && leave_mounts(request, channel) < 0) ||
        request->prepare(request->context) < 0)
        return -1;
    /* In a session of its own, Ctrl-C cannot end it while its code is inside the processes. */
    if (setsid() < 0 || chdir("/") < 0 || setenv("PATH", search_path(), 1) < 0)
        return error_errno("detach CRIU");
    if (fd_detach_stdio() < 0 || keep_inherited(request, service, channel) < 0)
        return -1;
    process_reset_signals();
    execv(program, (char *const *)words.items);
    return error_errno("run %s", program);
}

static int start(struct criu_request *request, int service, pid_t *pid)
{
    struct cgroup_entry entry = {.folder = -1, .opened_folder = -1, .procs = -1};
    struct channel_message outcome;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("make a socket pair");
    OWNED_FD int ours = ends[0];
    *pid = request->cgroup && cgroup_create(request->cgroup, &entry) < 0
               ? -1
               : process_clone(0, &entry.folder);
    if (*pid == 0) {
        fd_close(&ours);
        if (cgroup_enter(&entry) == 0)
            execute(request, service, ends[1]);
        channel_fail(ends[1]);
        _exit(1);
    }
    close(ends[1]);
    int result = *pid < 0 ? -1 : cgroup_attach(request->cgroup, &entry, *pid);
    cgroup_entry_close(&entry);
    if (result < 0 || channel_send(ours, CRIU_ATTACHED, 0, NULL, -1) < 0 ||
        (request->own_mounts && follow_to_mounts(request, ours) < 0))
        return -1;
    return channel_receive(ours, &outcome, NULL);
}

/* The first error in the log is the cause, and the others follow from it. */
static int explain(const struct criu_request *request, int status)
{
    const char *log = file_read(AT_FDCWD, request->log, LOG_LIMIT, NULL);
    const char *error = log ? strstr(log, "Error (") : NULL;
    const char *cause = error ? strstr(error, "): ") : NULL;

    if (!cause)
        return error_new("CRIU %s, with no reason in its log: run `criu check`",
                         process_describe_end("ended with code", status));
    cause += strlen("): ");
    return error_new("CRIU failed: %.*s: see %s, and `criu check`", (int)strcspn(cause, "\n"),
                     cause, request->log);
}

/* libcriu prints on a broken connection, where our caller wants one line. */
static int call_quietly(int (*operation)(void))
{
    FILE *loud = stderr, *quiet = fopen("/dev/null", "we");

    if (!quiet)
        return operation();
    stderr = quiet;
    int result = operation();
    stderr = loud;
    fclose(quiet);
    return result;
}

int criu_perform(struct criu_request *request, int (*operation)(void))
{
    int ends[2], status = 0;
    pid_t pid = -1;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("make a socket pair");
    bool started = start(request, ends[1], &pid) == 0, done = false;
    close(ends[1]);
    current = request;
    stage_failed = false;
    if (started) {
        /* libcriu closes it. */
        lazy_criu_set_service_fd(ends[0]);
        done = call_quietly(operation) >= 0;
    } else {
        close(ends[0]);
    }
    struct error cause = error_save();
    if (pid > 0)
        process_reap(pid, &status);
    error_restore(&cause);
    if (done)
        return 0;
    return started && !stage_failed ? explain(request, status) : -1;
}
