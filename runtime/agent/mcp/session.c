#include "agent/mcp/session.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/call.h"
#include "agent/mcp/settings.h"
#include "agent/sandbox.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"

/* In memory that the server, its workers and the janitor all map. */
static struct shared {
    pthread_mutex_t lock;
    bool owned;  /* the sandbox with our id, if there is one, is ours to delete */
    bool made;   /* at least once */
    bool closed; /* by the janitor */
    struct process_id keeper;
    char news[256];
    _Atomic bool lacks_bash;
    _Atomic unsigned serial;
    unsigned snapshot_serial;
    uint32_t tag; /* in the snapshots' names, since an id can be used again */
    /* The last is the one that is being taken. */
    struct session_snapshot snapshots[SNAPSHOT_LIMIT + 1];
} * shared;

static pid_t janitor;
static int janitor_socket = -1;

static void lock(void)
{
    if (pthread_mutex_lock(&shared->lock) == EOWNERDEAD)
        pthread_mutex_consistent(&shared->lock);
}

static int unlock(int status)
{
    pthread_mutex_unlock(&shared->lock);
    return status;
}

static const char *stored_name(const struct session_snapshot *snapshot)
{
    return arena_printf("mcp-%08x-%u", shared->tag, snapshot->serial);
}

static void remove_snapshot(struct session_snapshot *snapshot)
{
    if (snapshot->serial)
        call_text(WORDS("snapshots", "rm", stored_name(snapshot)));
    *snapshot = (struct session_snapshot){0};
}

/* The lock makes it wait for a worker that is making or saving the sandbox. */
static _Noreturn void be_janitor(int socket)
{
    fd_wait_readable(socket, -1);
    lock();
    shared->closed = true;

    int status = shared->owned ? sandbox_delete(settings.id) : 0;
    FOR_EACH_IN_ARRAY(snapshot, shared->snapshots)
        remove_snapshot(snapshot);
    _exit(unlock(status) < 0);
}

int session_open(void)
{
    pthread_mutexattr_t attributes;
    int ends[2];

    if (shared)
        return 0;

    struct shared *memory =
        mmap(NULL, sizeof(*memory), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("prepare for the sandbox");
    shared = memory;
    shared->tag = arc4random();
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&shared->lock, &attributes);

    /* A relative --policy or --log must still be found. */
    int kept[] = {ends[1], open(".", O_PATH | O_CLOEXEC)};
    janitor = process_fork_detached("agentsbx-sweep", kept, ARRAY_SIZE(kept));
    if (janitor == 0) {
        if (fchdir(kept[1]) < 0)
            log_debug("the janitor stays in /");
        be_janitor(ends[1]);
    }
    fd_close(&kept[0]);
    fd_close(&kept[1]);
    janitor_socket = ends[0];
    if (janitor > 0)
        return 0;
    fd_close(&janitor_socket);
    munmap(shared, sizeof(*shared));
    shared = NULL;
    return -1;
}

void session_close(void)
{
    int status;

    if (!shared)
        return;
    fd_close(&janitor_socket);
    if (process_reap(janitor, &status) < 0 || status != 0)
        log_warning("the sandbox is left: use `agentsbx delete --force %s`", settings.id);
    if (shared->made && settings.draft)
        fprintf(stderr, "agentsbx: the changes are in draft %s: `diff`, `apply` or `discard` it\n",
                settings.id);
}

/* So that each call can tell, without calling the runtime, whether the sandbox still runs. */
static int find_keeper(void)
{
    const struct json *pid = json_get(call_json(WORDS("state", "--", settings.id)), "pid");
    int64_t number;

    if (!pid || text_to_int(pid->text, 1, INT32_MAX, &number) < 0 ||
        process_identify((pid_t)number, &shared->keeper) < 0)
        return error_new("the sandbox ended as soon as it started: see `agentsbx logs %s`",
                         settings.id);
    return 0;
}

static const char *what_was_lost(void)
{
    const struct json *reason = json_get(call_json(WORDS("result", "--", settings.id)), "reason");

    return arena_printf("the sandbox had ended (%s), so this call ran in a new one. Variables, "
                        "background processes and files%s are gone",
                        reason ? reason->text : "deleted",
                        settings.workspace ? " outside the workspace" : "");
}

static int make_sandbox(void)
{
    const char *notices, *news = shared->made ? what_was_lost() : "";

    if (shared->owned && sandbox_delete(settings.id) < 0)
        return -1;
    /* Set first, in case we are killed halfway. */
    shared->owned = !settings.named || sandbox_status(settings.id) == SANDBOX_GONE;
    if (sandbox_create(settings.id, settings.try_flags, &notices) < 0) {
        shared->owned &= error_number() == EINTR;
        return error_wrap("the sandbox cannot start, which only the user can mend");
    }
    fputs(notices, stderr);
    shared->owned = shared->made = true;
    snprintf(shared->news, sizeof(shared->news), "%s", news);
    return find_keeper();
}

static bool still_runs(void)
{
    OWNED_FD int keeper = shared->keeper.pid ? process_open(shared->keeper) : -1;

    if (keeper >= 0)
        return !process_is_dying(shared->keeper.pid);
    /* Its owner may have rolled it back from outside. */
    return shared->owned && sandbox_status(settings.id) == SANDBOX_RUNNING && find_keeper() == 0;
}

int session_start(void)
{
    lock();
    if (shared->closed)
        return unlock(error_new("the server has ended"));
    return unlock(still_runs() ? 0 : make_sandbox());
}

const char *session_take_news(void)
{
    lock();

    const char *news = *shared->news ? arena_strdup(shared->news) : NULL;
    *shared->news = '\0';
    unlock(0);
    return news;
}

unsigned session_serial(void)
{
    return ++shared->serial;
}

_Atomic bool *session_lacks_bash(void)
{
    return &shared->lacks_bash;
}

/* The empty name finds a free slot. */
static struct session_snapshot *find_snapshot(const char *name)
{
    for (size_t i = 0; i < SNAPSHOT_LIMIT; i++)
        if (text_equal(shared->snapshots[i].name, name))
            return &shared->snapshots[i];
    return NULL;
}

static const char *snapshot_names(void)
{
    string_list names = {0};

    for (size_t i = 0; i < SNAPSHOT_LIMIT; i++)
        if (*shared->snapshots[i].name)
            LIST_APPEND(names, shared->snapshots[i].name);
    return names.count ? text_join(names, ", ") : "none";
}

static int save(struct session_snapshot *snapshot, const char **remarks)
{
    struct reply reply;

    if (call_run(WORDS("snapshot", snapshot->has_memory ? "--files-only=false" : "--files-only",
                       "--", settings.id, stored_name(snapshot)),
                 -1, &reply) < 0)
        return -1;
    *remarks = reply.err;
    return reply.exit_code ? call_failure(&reply) : 0;
}

int session_snapshot(const char *name, struct session_snapshot *taken, const char **remarks)
{
    struct session_snapshot *next = &shared->snapshots[SNAPSHOT_LIMIT];

    lock();

    struct session_snapshot *slot = find_snapshot(name) ?: find_snapshot("");
    if (shared->closed)
        return unlock(error_new("the server has ended"));
    if (!slot)
        return unlock(error_new("there are %d snapshots already: use one's name to replace it: %s",
                                SNAPSHOT_LIMIT, snapshot_names()));
    *next = (struct session_snapshot){.serial = ++shared->snapshot_serial, .has_memory = true};
    snprintf(next->name, sizeof(next->name), "%s", name);
    /* Memory needs root, CRIU, and no command running. The caller says which kind it got. */
    if (geteuid() != 0 || save(next, remarks) < 0) {
        next->has_memory = false;
        if (save(next, remarks) < 0)
            return unlock(-1);
    }
    remove_snapshot(slot);
    *taken = *slot = *next;
    *next = (struct session_snapshot){0};
    return unlock(0);
}

int session_rollback(const char *name, struct session_snapshot *restored)
{
    lock();

    const struct session_snapshot *snapshot = find_snapshot(name);
    if (shared->closed)
        return unlock(error_new("the server has ended"));
    if (!snapshot)
        return unlock(error_new("no snapshot is called %s: there are: %s", name, snapshot_names()));
    *restored = *snapshot;
    if (!call_text(WORDS("rollback", "--", settings.id, stored_name(snapshot))))
        return unlock(-1);
    return unlock(find_keeper());
}
