/* Starts runsc as root of a user namespace, so that it has no capability on the host. */
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/channel.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "engine/launcher/confine.h"
#include "engine/launcher/gvisor/spec.h"
#include "engine/launcher/launcher.h"
#include "engine/protocol.h"

#define BUNDLE ENGINE_RUN "/bundle"

enum { MAP_LIMIT = 64 << 10, LINE_LIMIT = 512, FIRST_SESSION = 3 };

static struct guest_engine engine;
static int control = -1;  /* the agent's standard input */
static int messages = -1; /* a file: runsc's own output */

/* Each id that we have, as itself. */
static const char *identity_map(const char *kind)
{
    string_list words = text_split(
        file_read(AT_FDCWD, arena_printf("/proc/self/%s_map", kind), MAP_LIMIT, NULL) ?: "", " \n");
    string_list lines = {0};

    for (size_t at = 0; at + 3 <= words.count; at += 3)
        LIST_APPEND(
            lines, arena_printf("%s %s %s", words.items[at], words.items[at], words.items[at + 2]));
    return text_join(lines, "\n");
}

static int map_ids(const struct engine_job *job, pid_t child)
{
    OWNED_FD int folder = open(arena_printf("/proc/%d", child), O_PATH | O_CLOEXEC);
    bool single = job->single_user;

    if ((single && file_write(folder, "setgroups", "deny") < 0) ||
        file_write(folder, "uid_map",
                   single ? arena_printf("0 %u 1", geteuid()) : identity_map("uid")) < 0 ||
        file_write(folder, "gid_map",
                   single ? arena_printf("0 %u 1", getegid()) : identity_map("gid")) < 0)
        return error_wrap("map the ids of gVisor's user namespace");
    return 0;
}

static string_list arguments(const struct engine_job *job)
{
    /* The host reads and changes the same files, for `cp` and snapshots, so none may be cached. */
    return text_split(
        arena_printf(
            "runsc --root=" ENGINE_RUN "/runsc --ignore-cgroups --overlay2=none "
            "--file-access=shared --platform=%s --network=%s run --pass-fd=3:3 --bundle=" BUNDLE
            " sandbox",
            string_map_get(job->settings, "platform"), job->has_network ? "host" : "none"),
        " ");
}

static int write_bundle(const struct engine_job *job)
{
    const char *spec = gvisor_spec(job);
    OWNED_FD int bundle = spec ? dir_make(AT_FDCWD, BUNDLE, 0700) : -1;

    return bundle < 0 ? -1 : file_replace(bundle, "config.json", spec, strlen(spec), 0600);
}

static int execute_runsc(const struct engine_job *job, int channel, int input, int session)
{
    struct channel_message mapped;
    struct rlimit files;

    if (channel_receive(channel, &mapped, NULL) < 0 || mapped.kind == CHANNEL_CLOSED ||
        write_bundle(job) < 0)
        return -1;
    /* A process can have one listener, and systrap does without where it looks unsupported. */
    if (job->is_watched && launcher_refuse_listeners() < 0)
        return -1;
    /* gVisor holds a descriptor for each file that any process of the guest has open. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    if (setsid() < 0 || dup2(input, STDIN_FILENO) < 0 || dup2(messages, STDOUT_FILENO) < 0 ||
        dup2(messages, STDERR_FILENO) < 0 || dup2(session, FIRST_SESSION) < 0 ||
        fd_close_others(FIRST_SESSION + 1, &channel, 1) < 0)
        return error_errno("give runsc its descriptors");
    process_reset_signals();
    execve("/runsc", (char *const *)arguments(job).items, (char *[]){NULL});
    return error_errno("execute runsc");
}

static pid_t start_runsc(const struct engine_job *job, int session)
{
    struct channel_message message;
    int controls[2], channels[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, controls) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channels) < 0)
        return error_errno("make a socket pair");

    OWNED_FD int input = controls[1];
    OWNED_FD int channel = channels[0];
    pid_t pid = process_clone(CLONE_NEWUSER | CLONE_NEWNS, NULL);
    if (pid == 0) {
        fd_close(&channel);
        execute_runsc(job, channels[1], input, session);
        channel_fail(channels[1]);
        _exit(1);
    }
    close(channels[1]);
    control = controls[0];
    if (pid < 0)
        return error_wrap("make a user namespace for gVisor (is user.max_user_namespaces 0?)");
    return map_ids(job, pid) < 0 || channel_send(channel, 0, 0, NULL, -1) < 0 ||
                   channel_receive(channel, &message, NULL) < 0
               ? -1
               : pid;
}

/* The first session starts runsc, which inherits it. In flight during the boot, it would look to
 * the watch on `disk` like a hidden file. The socket's buffer holds some hundreds of the others. */
static int attach(void *job, int stream)
{
    if (engine.parts[0].pid)
        return fd_send(control, "", 1, &stream, 1);
    engine.parts[0] = (struct engine_part){"runsc", start_runsc(job, stream)};
    if (engine.parts[0].pid < 0)
        return -1;
    return fcntl(control, F_SETFL, O_NONBLOCK) < 0 ? error_errno("set up gVisor's socket") : 0;
}

/* A panic, like a refusal, gives its cause first. */
static const char *first_words(void *context, size_t part)
{
    char *text = arena_alloc(LINE_LIMIT + 1);

    (void)context, (void)part;
    return pread(messages, text, LINE_LIMIT, 0) < 0 ? NULL : strsep(&text, "\n");
}

static const char *diagnose(void *context)
{
    static const char *const signs[] = {
        "flag provided but not defined: ", "unknown platform: ", GUEST_TOO_OLD};
    const char *words = first_words(context, 0) ?: "";

    FOR_EACH_IN_ARRAY(sign, signs)
        if (strstr(words, *sign))
            return arena_printf("runsc is too old (%s): install gVisor 20240729 or later",
                                strstr(words, *sign));
    return NULL;
}

int gvisor_launch(const struct engine_job *job)
{
    engine = (struct guest_engine){
        .attach = attach, .last_words = first_words, .diagnose = diagnose, .context = (void *)job};
    /* It is made first, so nothing that runsc inherits later can have FIRST_SESSION's number. */
    messages = memfd_create("log", MFD_CLOEXEC);
    return messages < 0 ? error_errno("make gVisor's log") : launcher_serve(job, &engine);
}
