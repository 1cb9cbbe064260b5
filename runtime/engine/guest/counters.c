#include "engine/guest/counters.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/snmp.h"
#include "engine/guest/guest.h"

enum { FILE_LIMIT = 64 << 10, MOST_TASKS = 1 << 22 };

static const char *read_text(int dir, const char *path)
{
    return file_read(dir, path, FILE_LIMIT, NULL) ?: "";
}

static uint64_t number_after(int cgroup, const char *file, const char *label)
{
    const char *found = strstr(read_text(cgroup, file), label);

    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

/* gVisor counts a connection that has no route only as a failed one. One that the loopback refused
 * has a reset as well. */
static int64_t network_attempts(void)
{
    const char *ipv4 = read_text(AT_FDCWD, "/proc/net/snmp");

    return (int64_t)(snmp_undeliverable(ipv4, read_text(AT_FDCWD, "/proc/net/snmp6")) +
                     snmp_counter(ipv4, " AttemptFails") - snmp_counter(ipv4, " OutRsts"));
}

static uint32_t increase(uint64_t *seen, uint64_t counter)
{
    uint64_t before = *seen;

    *seen = counter > before ? counter : before;
    return (uint32_t)(*seen - before);
}

/* gVisor counts no refusals, so there the limit is seen only while it is reached. */
static bool has_become_full(struct counters *counters)
{
    uint64_t limit = number_after(counters->cgroup, "pids.max", "");
    /* The command whose fork was refused may have ended over it. */
    bool full = limit > 1 && counters->tasks + 1 >= limit;
    bool was_full = counters->was_full;

    counters->was_full = full;
    return full && !was_full;
}

struct session_limits counters_sample(struct counters *counters)
{
    struct session_limits limits = {0};
    int cgroup = counters->cgroup;

    if (cgroup < 0)
        return limits;

    struct arena_block *mark = arena_mark();
    uint64_t tasks = number_after(cgroup, "pids.current", "");

    counters->is_steady = tasks == counters->tasks;
    counters->tasks = tasks;
    if (faccessat(cgroup, "pids.events", F_OK, AT_EACCESS) == 0)
        limits = (struct session_limits){
            increase(&counters->refused_forks, number_after(cgroup, "pids.events", "max ")),
            increase(&counters->memory_kills, number_after(cgroup, "memory.events", "oom_kill "))};
    else
        limits.refused_forks = has_become_full(counters);
    arena_release(mark);
    return limits;
}

void counters_open(struct counters *counters, int cgroup, bool watches_network)
{
    *counters = (struct counters){cgroup, .watches_network = watches_network};
    counters_sample(counters);
    counters->was_full = false;
    if (watches_network)
        counters->network_attempts = network_attempts();
}

bool counters_network_tried(const struct counters *counters)
{
    return counters->watches_network && network_attempts() > counters->network_attempts;
}

static int64_t *network_mark;

int counters_share_mark(void)
{
    network_mark = mmap(NULL, sizeof(*network_mark), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return network_mark == MAP_FAILED ? error_errno("share memory between sessions") : 0;
}

void counters_mark_network(void)
{
    *network_mark = network_attempts();
}

bool counters_network_tried_since_mark(void)
{
    return network_attempts() > *network_mark;
}

uint64_t counters_user_limit(int cgroup)
{
    return number_after(cgroup, "pids.max", "") ?: UINT64_MAX;
}

/* gVisor refuses the word "max". */
int guest_limit_pids(int cgroup, uint64_t pids)
{
    return file_write(cgroup, "pids.max",
                      arena_printf("%" PRIu64, MIN(pids, (uint64_t)MOST_TASKS)));
}
