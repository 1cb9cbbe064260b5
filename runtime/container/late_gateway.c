#include "container/late_gateway.h"

#include <stdlib.h>

#include "gateway/gateway.h"
#include "gateway/own_addresses.h"
#include "supervisor/engine_files.h"
#include "supervisor/network.h"

static int start(const struct container *container, struct gateway_settings settings)
{
    struct gateway gateway;

    /* The workload may remember the stand-ins of a gateway that died. */
    settings.generation = arc4random();
    settings.hostname = container->config.hostname;
    settings.ingress_on_loopback = container->state.own_bundle;
    engine_files_use(&container->config, container->path, &settings);
    if (gateway_start(settings, &gateway) < 0)
        return -1;

    struct control_message offer = network_message(CONTROL_TAKE_GATEWAY, settings.inner);
    int result = supervisor_offer(container_supervisor(container), offer, gateway.fds, GATEWAY_FDS);
    gateway_release(&gateway);
    return result;
}

static int provide(const struct container *container, bool updated)
{
    struct gateway_settings settings = gateway_settings_of(&container->stored.policy);
    int networks[] = {-1, -1};

    if (!container->stored.plan.isolated || !gateway_wanted(&container->stored.policy))
        return 0;
    if (supervisor_ask(container_supervisor(container), CONTROL(CONTROL_NETWORK), networks) < 0)
        return -1;
    OWNED_FD int outer = networks[0];
    OWNED_FD int inner = networks[1];
    settings.outer = outer;
    settings.inner = inner;
    struct control_message question = network_message(CONTROL_HAS_GATEWAY, inner);
    bool present = supervisor_ask(container_supervisor(container), question, NULL) == 0 ||
                   supervisor_offer_to_neighbours(container->dir, container->id, question, NULL, 0);

    if (present && !updated)
        return 0;
    if (own_addresses_of_namespace(inner, &settings.own_addresses) < 0)
        return -1;
    return present ? gateway_set_firewall(settings) : start(container, settings);
}

/* EALREADY: a neighbour has just started one, or was passing it on while we asked. */
int late_gateway_ensure(const struct container *container)
{
    return provide(container, false) < 0 && error_number() != EALREADY ? -1 : 0;
}

int late_gateway_update(const struct container *container)
{
    if (provide(container, true) == 0)
        return 0;
    if (error_number() != EALREADY)
        return -1;
    return error_new("the gateway's port %d is taken inside the sandbox: stop what listens there, "
                     "or try again",
                     GATEWAY_PORT);
}
