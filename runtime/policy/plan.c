#include "policy/plan.h"

#include <sched.h>
#include <string.h>

#include "base/text.h"
#include "policy/credentials.h"
#include "policy/limits.h"
#include "policy/message.h"
#include "policy/pod.h"
#include "policy/privileges.h"
#include "policy/request.h"
#include "policy/secrets.h"
#include "policy/setid.h"

/* The part of a plan that is not stored. */
static void plan_command(const struct policy *policy, const struct oci_config *config,
                         struct plan *plan)
{
    plan->filter =
        privileges_filter(policy->privileges != PRIVILEGES_ENGINE,
                          plan->setid == SETID_PREVENTED || plan->setid == SETID_WATCHED);
    if (config->process)
        policy_find_secrets(config->process, plan);
}

/* Adds the way out that every refusal shares. */
static int refuse(const struct policy *policy)
{
    const struct key *key = &policy_keys[KEY_PRIVILEGES];

    return error_new("refused under privileges=%s: %s; or the operator can permit it with --set "
                     "privileges=engine, or \"privileges\": \"engine\" in profile \"%s\" of the "
                     "policy file",
                     key_format(key, key_get(policy, key)), error_message(), policy->profile);
}

static int apply_root(const struct policy *policy, const struct host_facts *facts,
                      struct oci_config *config)
{
    const char *source = policy->terms[KEY_ROOT].source;

    if (policy->root == ROOT_ENGINE)
        return 0;
    if (!oci_namespace_find(config, CLONE_NEWNS) || (facts->host_namespaces & CLONE_NEWNS))
        return error_new("root=%s (%s) cannot be enforced in the host's mount namespace: add a new "
                         "one to linux.namespaces",
                         policy_value(policy, "root"), source);
    /* An image may ask for an ephemeral root, so asking does not undo the engine's --read-only. */
    if (policy->root == ROOT_READONLY || policy->pause)
        config->root.readonly = true;
    else if (policy->terms[KEY_ROOT].origin != ORIGIN_REQUEST)
        config->root.readonly = false;
    return 0;
}

static int apply_process(struct policy *policy, const struct host_facts *facts,
                         const struct oci_config *config, const struct plan *plan,
                         struct oci_process *process)
{
    process->env = requests_remove(process->env);
    /* With these, a write would leave a file its set-id bit, and setcap would work. */
    if (plan->setid == SETID_PREVENTED)
        process->capabilities =
            privileges_without(process->capabilities, "CAP_FSETID", "CAP_SETFCAP");
    limits_apply_process(policy, facts, process);
    if (policy->privileges == PRIVILEGES_ENGINE)
        return 0;
    return privileges_apply(policy, facts, config, process);
}

static int apply(struct policy *policy, const struct host_facts *facts, struct oci_config *config,
                 struct plan *plan)
{
    if (policy->privileges != PRIVILEGES_ENGINE) {
        if (privileges_check(facts, config) < 0)
            return refuse(policy);
        privileges_seal_binds(facts, config);
        privileges_seal_kernel(policy, facts, config);
        privileges_filter_annotations(config);
    }
    if (pod_is_pause(config))
        pod_limit_pause(policy, config);
    *plan = (struct plan){.supervised = true,
                          .isolated = policy->network == NETWORK_ISOLATED,
                          .in_pod = pod_is_member(config)};
    setid_plan(policy, facts, config, plan);
    if (config->process)
        credentials_protect(policy, config->process, plan);
    plan_command(policy, config, plan);
    if (apply_root(policy, facts, config) < 0 ||
        limits_apply_cgroup(policy, facts, &config->linux.resources, plan) < 0)
        return -1;
    return config->process ? apply_process(policy, facts, config, plan, config->process) : 0;
}

int policy_apply(struct policy *policy, const struct host_facts *facts, struct oci_config *config,
                 struct plan *plan)
{
    *plan = (struct plan){0};
    return policy->level == LEVEL_OFF ? 0 : policy_result(apply(policy, facts, config, plan));
}

int policy_apply_exec(const struct policy *policy, const struct host_facts *facts,
                      const struct oci_config *config, struct oci_process *process,
                      struct plan *plan)
{
    struct policy own = *policy;

    if (policy->level == LEVEL_OFF)
        return 0;
    if (policy->privileges != PRIVILEGES_ENGINE && privileges_check_process(process) < 0)
        return policy_result(refuse(policy));
    credentials_protect(policy, process, plan);
    plan_command(policy, config, plan);
    policy_find_secrets(process, plan);
    return policy_result(apply_process(&own, facts, config, plan, process));
}
