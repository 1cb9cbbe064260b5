#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "cgroup/stats.h"
#include "cgroup/tree.h"

static int subscribe_v1(const char *folder, int events)
{
    OWNED_FD int counter = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    if (counter < 0)
        return error_errno("eventfd");
    if (control_write(folder, "cgroup.event_control", arena_printf("%d %d", counter, events)) < 0)
        return -1;
    return fd_take(&counter);
}

int cgroup_oom_open(const struct cgroup *cgroup, struct cgroup_oom_watch *watch)
{
    const char *folder = cgroup_folder(cgroup, "memory");
    bool v1 = cgroup->layout == CGROUP_V1;

    *watch = (struct cgroup_oom_watch){.ready = {.fd = -1, .events = v1 ? POLLIN : POLLPRI}};
    if (!folder)
        return 0;

    const char *path = arena_printf("%s/memory.%s", folder, v1 ? "oom_control" : "events");
    OWNED_FD int events = open(path, O_RDONLY | O_CLOEXEC);
    if (events < 0)
        return errno == ENOENT ? 0 : error_errno("open %s", path);
    watch->ready.fd = v1 ? subscribe_v1(folder, events) : fd_take(&events);
    if (watch->ready.fd < 0)
        return -1;
    if (!v1)
        cgroup_oom_count(cgroup, watch);
    return 0;
}

static uint64_t count_v1(const struct cgroup *cgroup, const struct cgroup_oom_watch *watch)
{
    eventfd_t count;

    if (eventfd_read(watch->ready.fd, &count) < 0)
        return 0;
    /* The cgroup's removal is an event too. */
    return access(cgroup_folder(cgroup, "memory"), F_OK) < 0 ? count - 1 : count;
}

uint64_t cgroup_oom_count(const struct cgroup *cgroup, struct cgroup_oom_watch *watch)
{
    static const char key[] = "\noom_kill ";
    char events[512] = "";

    if (watch->ready.fd < 0)
        return 0;
    if (cgroup->layout == CGROUP_V1)
        return count_v1(cgroup, watch);
    /* Once the cgroup is gone, the file would poll as ready for ever. */
    if (pread(watch->ready.fd, events, sizeof(events) - 1, 0) < 0 || !strstr(events, key)) {
        fd_close(&watch->ready.fd);
        return 0;
    }

    uint64_t before = watch->seen;
    watch->seen = strtoull(strstr(events, key) + strlen(key), NULL, 10);
    return watch->seen - before;
}
