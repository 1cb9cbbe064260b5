/* The routes that make, show, extend, pause and end one sandbox. */
#include <string.h>
#include <sys/param.h>

#include "agent/call.h"
#include "agent/serve/control.h"
#include "agent/serve/life.h"
#include "agent/serve/order.h"
#include "agent/serve/settings.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"

struct change {
    optional_int timeout, duration;
    optional_bool memory;
};

#define THIS struct change
static const struct schema change_schema =
    STRUCT(FIELD("timeout", timeout, &schema_seconds), FIELD("duration", duration, &schema_seconds),
           FIELD("memory", memory, &schema_optional_bool));
#undef THIS

static int no_content(struct http_request *request)
{
    return http_respond(request, 204, NULL, NULL, 0);
}

static int unknown_template(const char *name)
{
    string_list names = {0};

    LIST_APPEND(names, "base");
    FOR_EACH(template, serve_settings.templates)
        if (!text_equal(template->key, "base"))
            LIST_APPEND(names, template->key);
    error_new("template \"%.128s\" was not found: use a snapshot or one of %s, or the operator can "
              "add it with --template NAME=IMAGE",
              name, text_join(names, ", "));
    return error_renumber(ENOENT);
}

static int start_from_template(struct order *order)
{
    int64_t timeout;

    if (control_timeout(order->timeout, serve_settings.lifetime, &timeout) < 0 ||
        lease_add(LEASE_SANDBOX, &order->lease) < 0)
        return -1;
    if (life_start(&order->lease, order_try_flags(order), timeout) == 0)
        return 0;
    return order->allowed.count && strstr(error_message(), "AGENTSBX_ALLOW") ? bad_request() : -1;
}

static int set_network(const struct lease *lease, const struct order *order)
{
    string_list words = words_join(WORDS("update"), order_network_settings(order));

    if (call_text(words_join(words, WORDS("--", lease->sandbox))))
        return 0;
    return strstr(error_message(), "update --set: ") ? bad_request() : -1;
}

/* The runtime restores a snapshot's own policy, which flags can only tighten. So it starts with
 * what both networks have, and then gets the rest of the order's. */
static int restore_with_network(struct order *order, const struct lease *snapshot, int64_t timeout)
{
    string_list tighten =
        words_join(WORDS("--set=network=isolated"), order_network_settings(order));

    if (life_start_from(&order->lease, snapshot, tighten, timeout) < 0)
        return strstr(error_message(), "--set: allow") ? bad_request() : -1;
    if (set_network(&order->lease, order) == 0)
        return 0;

    struct error cause = error_save();
    life_end(&order->lease);
    error_restore(&cause);
    return -1;
}

static int start_from_snapshot(struct order *order)
{
    struct lease *lease = &order->lease, snapshot;
    int64_t timeout;

    if (snapshot_find(lease->template, &snapshot) < 0)
        return unknown_template(lease->template);
    if (order->own_network && snapshot.has_memory && serve_settings.engine_network) {
        error_new("this snapshot keeps its network: set that on the sandbox that you save");
        return bad_request();
    }
    lease->env = words_join(snapshot.env, lease->env);
    if (!order->own_network) {
        lease->internet = snapshot.internet;
        lease->network = snapshot.network;
    }
    if (control_timeout(order->timeout, snapshot.time_left, &timeout) < 0 ||
        lease_add(LEASE_SANDBOX, lease) < 0)
        return -1;
    return order->own_network ? restore_with_network(order, &snapshot, timeout)
                              : life_start_from(lease, &snapshot, (string_list){0}, timeout);
}

int route_create(struct http_request *request, const char *id)
{
    struct json *body = NULL;
    struct order order;

    (void)id;
    if (control_read_body(request, &schema_raw, &body) < 0 || order_parse(body, &order) < 0)
        return bad_request();
    order.lease.started = clock_wall();
    if ((order_names_template(order.lease.template) ? start_from_template(&order)
                                                    : start_from_snapshot(&order)) < 0)
        return -1;
    /* A client that has gone never learns the id. */
    if (http_respond_json(request, 201, control_describe(&order.lease)) < 0)
        return life_end(&order.lease);
    return 0;
}

int route_inspect(struct http_request *request, const char *id)
{
    struct lease lease;

    if (control_claim(id, &lease) < 0)
        return -1;

    struct json *detail = control_describe_listed(&lease), *secrets = control_describe(&lease);
    FOR_EACH(member, secrets->children)
        json_set(detail, (*member)->key, *member);
    if (lease.internet.set)
        json_set(detail, "allowInternetAccess", json_bool(lease.internet.value));
    if (lease.network)
        json_set(detail, "network", lease.network);

    struct json *lifecycle = json_set(detail, "lifecycle", json_new(JSON_OBJECT));
    json_set(lifecycle, "onTimeout", json_string(lease.pause_at_end ? "pause" : "kill"));
    json_set(lifecycle, "autoResume", json_bool(lease.auto_resume));
    return http_respond_json(request, 200, detail);
}

static int read_change(struct http_request *request, const char *id, struct change *change,
                       struct lease *lease)
{
    *change = (struct change){0};
    return control_read_body(request, &change_schema, change) < 0 ? -1 : control_claim(id, lease);
}

static int extend(struct lease *lease, int64_t timeout)
{
    return life_set_timeout(lease, MAX(timeout, lease->ends - clock_wall()));
}

int route_connect(struct http_request *request, const char *id)
{
    struct change change;
    struct lease lease;
    int64_t timeout;

    if (read_change(request, id, &change, &lease) < 0 ||
        control_timeout(change.timeout, life_time_left(&lease), &timeout) < 0)
        return -1;

    bool paused = life_is_paused(&lease), reboot = change.memory.set && !change.memory.value;
    if (reboot && lease.state == LEASE_FROZEN &&
        (life_resume(&lease, timeout) < 0 || life_pause(&lease, false) < 0))
        return -1;
    if ((paused ? life_resume(&lease, timeout) : extend(&lease, timeout)) < 0)
        return -1;
    return http_respond_json(request, paused ? 201 : 200, control_describe(&lease));
}

static int require_running(const struct lease *lease)
{
    if (!life_is_paused(lease))
        return 0;
    error_new("the sandbox is paused: connect to it first");
    return conflict();
}

int route_timeout(struct http_request *request, const char *id)
{
    struct change change;
    struct lease lease;
    int64_t timeout;

    if (read_change(request, id, &change, &lease) < 0 || require_running(&lease) < 0)
        return -1;
    if (!change.timeout.set)
        return http_refuse(request, 400, "timeout is missing: give a number of seconds");
    if (control_timeout(change.timeout, life_time_left(&lease), &timeout) < 0 ||
        life_set_timeout(&lease, timeout) < 0)
        return -1;
    return no_content(request);
}

int route_network(struct http_request *request, const char *id)
{
    struct json *body = NULL;
    struct order order;
    struct lease lease;

    if (control_read_body(request, &schema_raw, &body) < 0 || order_parse_network(body, &order) < 0)
        return bad_request();
    if (control_claim(id, &lease) < 0 || require_running(&lease) < 0)
        return -1;
    if (serve_settings.engine_network && !order.own_network)
        return http_refuse(
            request, 400, "the policy's network is the engine's, which only a new sandbox can get");
    if (set_network(&lease, &order) < 0)
        return -1;
    lease.internet = order.lease.internet;
    lease.network = order.lease.network;
    return lease_write(&lease) < 0 ? -1 : no_content(request);
}

int route_refresh(struct http_request *request, const char *id)
{
    struct change change;
    struct lease lease;
    int64_t timeout;

    if (read_change(request, id, &change, &lease) < 0 || require_running(&lease) < 0 ||
        control_timeout(change.duration, life_time_left(&lease), &timeout) < 0 ||
        extend(&lease, timeout) < 0)
        return -1;
    return no_content(request);
}

int route_pause(struct http_request *request, const char *id)
{
    struct change change;
    struct lease lease;

    if (read_change(request, id, &change, &lease) < 0 || require_running(&lease) < 0 ||
        life_pause(&lease, !change.memory.set || change.memory.value) < 0)
        return -1;
    return no_content(request);
}

int route_kill(struct http_request *request, const char *id)
{
    struct lease lease;

    if (control_find(id, &lease) < 0 || lease_lock(&lease, true) < 0 || life_end(&lease) < 0)
        return -1;
    return no_content(request);
}
