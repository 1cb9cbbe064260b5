/* Who may set what: the requests of a container or an exec, weighed against the ceilings. */
#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"
#include "policy/credentials.h"
#include "policy/limits.h"
#include "policy/message.h"
#include "policy/operator.h"
#include "policy/pod.h"
#include "policy/request.h"

/* How loose a request may be. `engine` is the config's resources. */
static struct setting ceiling_for(const struct policy *policy, const struct key *key,
                                  const struct oci_resources *engine, struct setting asked)
{
    const struct policy_terms *terms = &policy->terms[key_index(key)];
    bool relayed = key->kind == KIND_DESTINATIONS || key_index(key) == KEY_INGRESS;

    /* truncate cuts just as fail does: only the command's own exit code differs. */
    if (key_index(key) == KEY_ON_OVERFLOW && terms->ceiling.number == OVERFLOW_FAIL)
        return (struct setting){.number = OVERFLOW_TRUNCATE};
    /* The gateway reaches only a part of the engine's network, so asking for it is tightening. */
    if (relayed && policy->terms[KEY_NETWORK].ceiling.number == NETWORK_ENGINE)
        return asked;
    /* So is asking for less than the `docker run -m 8g` that would stand. */
    uint64_t standing = terms->ceiling_written ? POLICY_NONE : limits_standing(engine, key);
    if (standing != POLICY_NONE)
        return key_looser(key, terms->ceiling, (struct setting){.number = standing});
    return terms->ceiling;
}

static int check_ceiling(const struct policy *policy, const struct request *request,
                         const struct oci_resources *engine)
{
    const struct key *key = request->key;
    struct setting ceiling = ceiling_for(policy, key, engine, request->value);

    if (key_within(key, request->value, ceiling))
        return 0;
    return error_new(
        "%s: %s=%.150s is beyond the ceiling of %.150s: stay within it, or the operator "
        "can permit it with %s",
        request->source, key->name, key_format(key, request->value), key_format(key, ceiling),
        permitting_line(policy, key, key_looser(key, ceiling, request->value)));
}

int request_check_ceiling(const struct policy *policy, const struct request *request)
{
    return check_ceiling(policy, request, &(struct oci_resources){0});
}

/* Keeps the tightest of a key's requests, with the source of the last that tightened it. */
static void tighten(struct request *tightest, struct request request)
{
    if (tightest->key && key_within(request.key, tightest->value, request.value))
        return;
    if (tightest->key)
        request.value = key_tighter(request.key, tightest->value, request.value);
    *tightest = request;
}

/* A level asks for each of its values. One that is no looser than the operator's own level is meant
 * to tighten, so it yields to a lower ceiling and does not fail on it. */
static int ask_for_level(const struct policy *policy, const struct request *request,
                         struct request *tightest)
{
    uint32_t level = (uint32_t)request->value.number;
    const char *source = arena_printf("%s (%s)", request->source, request->canonical.value);

    if (level == LEVEL_OFF)
        return error_new("%s: level off is the operator's alone: use --profile off",
                         request->source);
    FOR_EACH_IN_ARRAY(key, policy_keys) {
        struct setting value = key_at_level(key, level);

        if (key_is_operators(key) || key_index(key) == KEY_IDLE_TIMEOUT ||
            key->kind == KIND_CREDENTIALS ||
            (key_index(key) == KEY_ON_OVERFLOW && tightest[KEY_ON_OVERFLOW].key))
            continue;
        if (level <= policy->level)
            value = key_tighter(key, value,
                                ceiling_for(policy, key, &(struct oci_resources){0}, value));
        tighten(&tightest[key_index(key)],
                (struct request){.source = source, .key = key, .value = value});
    }
    return 0;
}

static int weigh(const struct policy *policy, request_list requests,
                 const struct oci_resources *engine, struct request *tightest)
{
    FOR_EACH(request, requests) {
        if (!request->key || request->key->kind == KIND_CREDENTIALS)
            continue;
        if (check_ceiling(policy, request, engine) < 0)
            return -1;
        tighten(&tightest[key_index(request->key)], *request);
    }
    FOR_EACH(request, requests)
        if (!request->key && ask_for_level(policy, request, tightest) < 0)
            return -1;
    return 0;
}

static int grant(struct policy *policy, request_list requests, const struct oci_resources *engine)
{
    struct request tightest[POLICY_KEY_COUNT] = {0};

    if (weigh(policy, requests, engine, tightest) < 0 || credentials_grant(policy, requests) < 0)
        return -1;
    FOR_EACH_IN_ARRAY(request, tightest) {
        if (!request->key)
            continue;
        if (check_ceiling(policy, request, engine) < 0)
            return -1;
        key_set(policy, request->key, request->value);
        policy->terms[key_index(request->key)].origin = ORIGIN_REQUEST;
        policy->terms[key_index(request->key)].source = request->source;
    }
    return 0;
}

/* Whoever lists destinations believes that the others are closed, and whoever names a proxy that
 * all goes through it. */
static int check_gateway_applies(const struct policy *policy)
{
    static const enum key_id gateways[] = {KEY_ALLOW, KEY_ALLOW_PRIVATE, KEY_PROXY};

    FOR_EACH_IN_ARRAY(id, gateways) {
        const struct policy_terms *terms = &policy->terms[*id];
        struct setting value = key_get(policy, &policy_keys[*id]);

        if (policy->network == NETWORK_ENGINE && (value.list.count || value.text) &&
            terms->origin != ORIGIN_LEVEL && terms->origin >= policy->terms[KEY_NETWORK].origin)
            return error_new("%s: %s %s nothing while network is engine: set network=isolated too",
                             terms->source, policy_keys[*id].name,
                             value.text ? "carries" : "closes");
    }
    return 0;
}

/* Notes the requests for the execs to come, and the tightest level among them. */
static void remember(struct policy *policy, request_list requests)
{
    uint32_t level = LEVEL_OFF;

    FOR_EACH(request, requests) {
        LIST_APPEND(policy->requests, request->canonical);
        if (!request->key && request->value.number < level)
            level = (uint32_t)request->value.number;
    }
    if (level != LEVEL_OFF)
        policy->level = level;
}

/* A pause container gets its pod's annotations, but not the limits that let these two stand. */
static request_list without_resources(request_list requests)
{
    request_list kept = {0};

    FOR_EACH(request, requests)
        if (request->key != &policy_keys[KEY_MEMORY] && request->key != &policy_keys[KEY_CPUS])
            LIST_APPEND(kept, *request);
    return kept;
}

static int grant_config(struct policy *policy, const struct oci_config *config, bool pause)
{
    string_list env = config->process ? config->process->env : (string_list){0};
    struct policy granted = *policy;
    request_list requests;

    if (requests_read(config->annotations, env, policy->patterns, &requests) < 0)
        return -1;
    if (pause)
        requests = without_resources(requests);
    if (grant(&granted, requests, &config->linux.resources) < 0)
        return -1;
    remember(&granted, requests);
    *policy = granted;
    return 0;
}

static int resolve(const struct policy_sources *sources, const struct oci_config *config,
                   struct policy *policy)
{
    bool pause = pod_is_member(config) && pod_is_pause(config);

    if (operator_policy(sources, policy) < 0)
        return -1;
    if (policy->level == LEVEL_OFF)
        return 0;
    /* The kubelet retries a failed pause container for ever, and the pod's status says nothing. So
     * it starts, and the pod's other containers fail on the same annotation. */
    if (grant_config(policy, config, pause) < 0) {
        if (!pause)
            return -1;
        pod_close_network(policy);
    }
    FOR_EACH_IN_ARRAY(key, policy_keys)
        policy->terms[key_index(key)].granted = key_get(policy, key).number;
    if (policy->credentials.count && policy->network == NETWORK_ENGINE)
        return error_new(
            "%s: a credential cannot be put in while network is engine: set network=isolated too",
            policy->terms[KEY_CREDENTIALS].source);
    return check_gateway_applies(policy);
}

int policy_resolve(const struct policy_sources *sources, const struct oci_config *config,
                   struct policy *policy)
{
    return policy_result(resolve(sources, config, policy));
}

int policy_settle_idle(struct policy *policy, bool persistent)
{
    struct policy_terms *terms = &policy->terms[KEY_IDLE_TIMEOUT];

    if (persistent && policy->level == LEVEL_OFF)
        return error_new("--persist needs a supervisor, which level off lacks: use another level");
    if (persistent && terms->origin == ORIGIN_LEVEL)
        policy->idle_timeout = UINT64_C(5) * 60 * SECOND;
    /* A profile may serve both kinds of sandbox. */
    if (persistent || policy->idle_timeout == POLICY_NONE || terms->origin < ORIGIN_FLAG)
        return 0;
    return error_new("%s: idle-timeout is for a sandbox that can sleep: use `try --persist`, or "
                     "timeout",
                     terms->source);
}

/* Engines copy the container's variables into each exec. Such a copy asks for nothing new, so it
 * cannot undo an annotation that was tighter. */
static bool is_repeat(const struct policy *container, const struct request *request)
{
    FOR_EACH(earlier, container->requests)
        if (text_equal(earlier->key, request->canonical.key) &&
            text_equal(earlier->value, request->canonical.value))
            return true;
    return false;
}

static int refuse_fixed(const struct request *request)
{
    string_list own = {0};

    FOR_EACH_IN_ARRAY(key, policy_keys)
        if (key->per_exec)
            LIST_APPEND(own, key->name);
    return error_new("%s: %s is fixed when the container is created: ask for it then; an exec may "
                     "ask only for %s",
                     request->source, request->canonical.key, either_of(own));
}

static int resolve_exec(struct policy *policy, string_list env)
{
    request_list requests, fresh = {0};

    if (policy->pause)
        return error_new("a pod's pause container runs no commands: exec in another of its "
                         "containers");
    if (requests_read((string_map){0}, env, policy->patterns, &requests) < 0)
        return -1;
    FOR_EACH(request, requests) {
        if (is_repeat(policy, request))
            continue;
        if (!request->key || !request->key->per_exec)
            return refuse_fixed(request);
        LIST_APPEND(fresh, *request);
    }
    return grant(policy, fresh, &(struct oci_resources){0});
}

int policy_resolve_exec(const struct policy *container, const struct oci_process *process,
                        struct policy *policy)
{
    *policy = *container;
    return policy->level == LEVEL_OFF ? 0 : policy_result(resolve_exec(policy, process->env));
}

int policy_check_join(const struct policy *first, const struct policy *joining)
{
    static const enum key_id shared[] = {KEY_NETWORK, KEY_ALLOW,       KEY_ALLOW_PRIVATE,
                                         KEY_INGRESS, KEY_CONNECTIONS, KEY_CONNECTION_RATE};

    if (joining->network == NETWORK_ENGINE)
        return 0;
    FOR_EACH(entry, joining->credentials)
        if (!text_listed(first->credentials, *entry))
            return error_new("credentials has %s, but the first container in this network "
                             "namespace set them for all: give it that entry too, as a pod's "
                             "annotation does, or this one a network of its own",
                             *entry);
    if (joining->proxy && !text_equal(first->proxy, joining->proxy))
        return error_new(
            "proxy differs from that of the first container in this network namespace, "
            "which set it for all: give them the same, or this one a network of its own");
    FOR_EACH_IN_ARRAY(id, shared) {
        const struct key *key = &policy_keys[*id];

        if (!key_within(key, key_get(first, key), key_get(joining, key)))
            return error_new("%s=%.200s is tighter than %.200s, which the first container in this "
                             "network namespace set for all: give them the same %s, or this one a "
                             "network of its own",
                             key->name, policy_value(joining, key->name),
                             policy_value(first, key->name), key->name);
    }
    return 0;
}
