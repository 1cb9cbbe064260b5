#include "supervisor/network.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/clock.h"
#include "gateway/own_addresses.h"
#include "linux/netns.h"
#include "policy/update.h"
#include "supervisor/client.h"
#include "supervisor/engine_files.h"
#include "supervisor/gateway_reports.h"
#include "supervisor/supervisor.h"

/* For the gateway to deliver what is left, report its open connections and leave. */
#define LEAVING_PATIENCE (GATEWAY_LEAVING_TIME + SECOND)
#define RULES_PATIENCE (10 * SECOND)

/* False once the gateway is gone, or has sent something that is no report. */
static bool take_report(struct supervisor *supervisor)
{
    int socket = supervisor->gateway.reports.fd;
    struct report report;
    ssize_t size = recv(socket, &report, sizeof(report), MSG_DONTWAIT | MSG_TRUNC);

    /* network_set_rules may have taken it, earlier in this turn of the loop. */
    if (size < 0 && errno == EAGAIN)
        return true;
    if (size <= 0 || !report_accept(&report, (size_t)size))
        return false;
    struct arena_block *mark = arena_mark();

    /* The gateway would wait for a lost answer for ever. */
    if (gateway_report_publish(supervisor, &report) &&
        send(socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        shutdown(socket, SHUT_WR);
    arena_release(mark);
    return true;
}

static bool await_report(struct supervisor *supervisor, int64_t limit)
{
    return clock_monotonic() < limit &&
           fd_wait_readable(supervisor->gateway.reports.fd, clock_milliseconds_until(limit)) > 0 &&
           take_report(supervisor);
}

static void let_go(struct held_gateway *gateway, void (*how)(struct gateway *handles))
{
    how(&gateway->handles);
    gateway->is_held = false;
    gateway->reports.fd = -1;
}

static void lose_gateway(struct supervisor *supervisor)
{
    let_go(&supervisor->gateway, gateway_end);
    gateway_announce(
        supervisor, "network", "gateway lost",
        "the gateway has died, so this sandbox has no network: allow and ingress are closed");
}

static void on_report(void *supervisor, short ready)
{
    (void)ready;
    if (!take_report(supervisor))
        lose_gateway(supervisor);
}

static void hold(struct supervisor *supervisor, struct gateway handles)
{
    struct held_gateway *gateway = &supervisor->gateway;

    if (!gateway->reports.handle)
        loop_add(&supervisor->loop, &gateway->reports, on_report, supervisor);
    gateway->is_held = true;
    gateway->handles = handles;
    gateway->reports.fd = handles.reports;
}

static int start_gateway(struct supervisor *supervisor, address_list own)
{
    const struct supervisor_job *job = &supervisor->job;
    struct gateway_settings settings = gateway_settings_of(job->policy);
    struct gateway gateway;

    settings.generation = job->budget.generation;
    settings.hostname = job->config->hostname;
    settings.inner = supervisor->inner;
    settings.outer = supervisor->outer;
    settings.own_addresses = own;
    settings.handovers = supervisor->proxy.handovers;
    settings.ingress_on_loopback = job->is_try;
    engine_files_use(job->config, NULL, &settings);
    if (gateway_start(settings, &gateway) < 0)
        return -1;
    hold(supervisor, gateway);
    return 0;
}

/* Only a config with an engine's files is looked into, so that `try` and `run` pay nothing. */
static int find_own_addresses(const struct supervisor *supervisor, address_list *own)
{
    const struct oci_config *config = supervisor->job.config;
    const char *hosts = engine_file(config, ENGINE_HOSTS);

    if (!hosts && !engine_file(config, ENGINE_RESOLV_CONF))
        return 0;
    if (!netns_is_current(supervisor->outer))
        return own_addresses_of_namespace(supervisor->outer, own);
    return hosts && config->hostname ? own_addresses_of_hostname(hosts, config->hostname, own) : 0;
}

int network_start(struct supervisor *supervisor)
{
    const struct supervisor_job *job = &supervisor->job;
    bool wanted = gateway_wanted(job->policy);
    address_list own = {0};

    if (job->is_exec || !job->plan->isolated || supervisor->gateway.has_started)
        return 0;
    supervisor->gateway.has_started = true;
    if ((wanted || policy_may_gain_destinations(job->policy)) &&
        engine_files_keep(job->config, job->state_dir) < 0)
        return -1;
    if (!job->first_in_network)
        return 0;
    if (find_own_addresses(supervisor, &own) < 0 ||
        (wanted && !supervisor->gateway.is_held && start_gateway(supervisor, own) < 0))
        return -1;
    return own_addresses_assign(supervisor->inner, own);
}

bool network_has_connections(const struct supervisor *supervisor)
{
    return supervisor->gateway.is_held && fd_wait_readable(supervisor->gateway.handles.busy, 0) > 0;
}

void network_set_rules(struct supervisor *supervisor, const struct policy *policy)
{
    struct held_gateway *gateway = &supervisor->gateway;
    int64_t limit = clock_monotonic() + RULES_PATIENCE;

    if (!gateway->is_held)
        return;
    gateway->has_rules = false;
    if (gateway_send_rules(&gateway->handles, policy) == 0)
        while (!gateway->has_rules && await_report(supervisor, limit))
            continue;
    if (!gateway->has_rules)
        lose_gateway(supervisor);
}

struct control_message network_message(enum control_kind kind, int inner)
{
    struct stat status;

    return CONTROL(kind, .value = fstat(inner, &status) < 0 ? 0 : (int32_t)status.st_ino);
}

/* A container that came after all the others had ended has an inner namespace of its own. */
static int check_namespace(const struct supervisor *supervisor,
                           const struct control_message *request)
{
    if (supervisor->job.is_exec || !request->value ||
        request->value != network_message(request->kind, supervisor->inner).value)
        return error_new("this supervisor is not that network namespace's");
    return 0;
}

int network_has_gateway(struct supervisor *supervisor, const struct control_message *request)
{
    bool will_start = supervisor->job.first_in_network && supervisor->phase == PHASE_CREATED;

    if (check_namespace(supervisor, request) < 0)
        return -1;
    return supervisor->gateway.is_held || will_start ? 0 : error_new("it has no gateway");
}

static int receive_gateway(struct supervisor *supervisor, int socket)
{
    struct gateway handles;

    if (supervisor->gateway.is_held)
        return error_new("the sandbox has a gateway already");
    if (fd_wait_readable(socket, 0) <= 0 ||
        fd_receive(socket, &(char){0}, 1, handles.fds, GATEWAY_FDS) < 0)
        return error_new("no gateway came with the request");
    if (handles.lifeline < 0) {
        gateway_release(&handles);
        return error_new("a part of the gateway is missing");
    }
    hold(supervisor, handles);
    return 0;
}

void network_take_gateway(struct supervisor *supervisor, const struct control_message *request,
                          int answer)
{
    int result = check_namespace(supervisor, request) ?: receive_gateway(supervisor, answer);

    /* If the offer has timed out, its maker has kept the gateway or ended it. */
    if (control_answer(answer, result, NULL, 0) < 0 && result == 0)
        let_go(&supervisor->gateway, gateway_release);
    /* An `update` may have reached us, and not yet the gateway's last holder. */
    else if (result == 0)
        network_set_rules(supervisor, supervisor->job.policy);
}

void network_stop(struct supervisor *supervisor)
{
    const struct supervisor_job *job = &supervisor->job;
    struct held_gateway *gateway = &supervisor->gateway;

    if (!gateway->is_held)
        return;
    if (supervisor_offer_to_neighbours(job->state_dir, job->id,
                                       network_message(CONTROL_TAKE_GATEWAY, supervisor->inner),
                                       gateway->handles.fds, GATEWAY_FDS)) {
        let_go(gateway, gateway_release);
        return;
    }

    int64_t limit = clock_monotonic() + LEAVING_PATIENCE;
    shutdown(gateway->reports.fd, SHUT_WR);
    while (await_report(supervisor, limit))
        continue;
    let_go(gateway, gateway_end);
}
