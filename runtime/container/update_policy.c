/* `update --set`. The containers of a network namespace share its keys, so those change for all. */
#include <signal.h>

#include "backend/isolation.h"
#include "container/late_gateway.h"
#include "container/lifecycle.h"
#include "container/shared_netns.h"
#include "container/update.h"

static int publish(const struct container *container)
{
    OWNED_FD int sleeper =
        container->state.sleeper.pid ? process_open(container->state.sleeper) : -1;

    if (stored_plan_save(container->dir, &container->stored) < 0 ||
        supervisor_ask(container_supervisor(container), CONTROL(CONTROL_UPDATE), NULL) < 0)
        return -1;
    if (sleeper >= 0)
        process_signal(sleeper, SLEEPER_RELOAD_SIGNAL);
    /* For the records of the execs that are running. */
    supervisor_tell_all(container->dir, &CONTROL(CONTROL_UPDATE, .value = UPDATE_FOR_EXECS));
    return 0;
}

/* A neighbour may end at any time, and then has no use for the change. */
static int publish_all(container_list members, bool of_network)
{
    const struct container *running = NULL;
    int result = 0;

    FOR_EACH(member, members) {
        int published = publish(member);
        enum container_status status = container_status(member);

        if (published < 0 && (member == members.items || status != STATUS_STOPPED))
            result = -1;
        if (!running && (status == STATUS_RUNNING || status == STATUS_PAUSED))
            running = member;
    }
    return result == 0 && running && of_network ? late_gateway_update(running) : result;
}

int container_change_policy(struct policy *policy, string_list settings, enum update_target target)
{
    return policy_update(policy, settings, target) < 0 ? -1 : isolation_check_keys(policy);
}

static int change(const struct container *container, container_list members, string_list settings,
                  container_list *changed)
{
    enum update_target own = container->stored.volumes.lasting ? UPDATE_PERSISTENT : UPDATE_PLAIN;

    FOR_EACH(member, members) {
        struct container next = *member;
        bool is_own = member == members.items;

        if (container_change_policy(&next.stored.policy, settings,
                                    is_own ? own : UPDATE_NEIGHBOUR) < 0)
            return is_own ? -1 : error_wrap("%s shares its network", member->id);
        if (isolation_check_update(&next.stored.policy) < 0)
            return -1;
        LIST_APPEND(*changed, next);
    }
    return 0;
}

int container_update_policy(struct container *container, string_list settings)
{
    container_list members = {0}, changed = {0};
    bool of_network = update_is_of_network(settings);
    OWNED_FD int lock = -1;

    if (container_begin_update(container, &lock) < 0)
        return -1;
    LIST_APPEND(members, *container);
    if ((of_network && shared_netns_neighbours(container, &members) < 0) ||
        change(container, members, settings, &changed) < 0)
        return -1;
    if (publish_all(changed, of_network) == 0)
        return container_load_config(container);

    struct error cause = error_save();
    publish_all(members, of_network);
    error_restore(&cause);
    return error_wrap("nothing has changed");
}
