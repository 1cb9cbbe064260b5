#include "supervisor/network_attempts.h"

#include <unistd.h>

#include "base/file.h"
#include "base/snmp.h"
#include "base/text.h"
#include "gateway/gateway.h"
#include "linux/netns.h"
#include "supervisor/supervisor.h"

enum { COUNTERS_LIMIT = 64 * 1024 };

static int snmp = -1, snmp6 = -1; /* the inner namespace's */
static uint64_t count_before;

/* An open file stays with the namespace, and can be read with no privilege. */
static int open_counters(void *context)
{
    (void)context;
    snmp = open("/proc/self/net/snmp", O_RDONLY | O_CLOEXEC);
    snmp6 = open("/proc/self/net/snmp6", O_RDONLY | O_CLOEXEC);
    return 0;
}

static const char *read_afresh(int fd)
{
    return (lseek(fd, 0, SEEK_SET) == 0 ? file_read_fd(fd, COUNTERS_LIMIT, NULL) : NULL) ?: "";
}

static uint64_t count(void)
{
    return snmp_undeliverable(read_afresh(snmp), read_afresh(snmp6));
}

/* A failure costs only the notice. */
void network_attempts_open(const struct policy *policy, int inner)
{
    if (!gateway_wanted(policy))
        netns_call(inner, open_counters, NULL);
}

void network_attempts_restart(void)
{
    if (snmp >= 0)
        count_before = count();
}

void network_attempts_watch(const struct supervisor *supervisor)
{
    const struct supervisor_job *job = &supervisor->job;

    network_attempts_open(job->policy, supervisor->inner);
    if (job->is_exec || !job->first_in_network)
        network_attempts_restart();
}

void network_attempts_explain(struct supervisor *supervisor)
{
    bool failed = supervisor->reason == END_TIMEOUT ||
                  (!supervisor->stopped && supervisor->ending.value != 0);

    /* `update` may have brought a gateway since. */
    if (failed && !gateway_wanted(supervisor->job.policy) &&
        (supervisor->engine.network_tried || (snmp >= 0 && count() > count_before)))
        violation_report(supervisor, "network", "isolated", 1,
                         "the network was tried, and this sandbox has none (network=isolated, "
                         "allow=none): retrying won't help until allow names the host");
}
