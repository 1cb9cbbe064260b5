#include "agent/serve/control.h"

#include <inttypes.h>
#include <string.h>

#include "agent/sandbox.h"
#include "agent/serve/envd/envd.h"
#include "agent/serve/life.h"
#include "agent/serve/settings.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"
#include "policy/units.h"

enum { CONTROL_BODY_LIMIT = 256 << 10 };

const struct schema schema_seconds = {SCHEMA_OPTIONAL, .inner = AN_INTEGER(int64_t, 0, INT32_MAX)};

int bad_request(void)
{
    return error_number() == EFBIG ? -1 : error_renumber(EBADMSG);
}

int conflict(void)
{
    return error_renumber(EALREADY);
}

int control_read_body(struct http_request *request, const struct schema *schema, void *out)
{
    http_limit_body(request, CONTROL_BODY_LIMIT);
    const struct json *body = http_read_json(request);

    return !body || schema_decode(schema, body, out) < 0 ? bad_request() : 0;
}

int control_timeout(optional_int seconds, int64_t most, int64_t *timeout)
{
    *timeout = (seconds.set ? seconds.value : DEFAULT_TIMEOUT_SECONDS) * SECOND;
    if (*timeout <= most || *timeout == DEFAULT_TIMEOUT_SECONDS * SECOND)
        return 0;
    error_new("a timeout of %" PRId64 " seconds is beyond the ceiling of %s on a sandbox's life: "
              "ask for at most %" PRId64,
              seconds.value, duration_format((uint64_t)serve_settings.lifetime), most / SECOND);
    return bad_request();
}

static int lock_and_settle(struct lease *lease)
{
    if (lease_lock(lease, true) < 0)
        return -1;
    if (!life_is_due(lease))
        return 0;

    int result = life_expire(lease);
    lease_unlock(lease);
    return result < 0 ? -1 : lease_lock(lease, true);
}

int control_find(const char *id, struct lease *lease)
{
    if (lease_read(LEASE_SANDBOX, id, lease) < 0 ||
        (life_is_due(lease) && lock_and_settle(lease) < 0))
        return -1;
    lease_unlock(lease);
    return 0;
}

int control_claim(const char *id, struct lease *lease)
{
    if (lease_read(LEASE_SANDBOX, id, lease) < 0 || lock_and_settle(lease) < 0)
        return -1;
    if (lease->state == LEASE_SAVED)
        return 0;

    enum sandbox_status status = sandbox_status(lease->sandbox);
    if (status == SANDBOX_RUNNING || status == SANDBOX_PAUSED)
        return 0;
    /* `state` can also fail for want of memory or descriptors, which must not end a sandbox. */
    if (status == SANDBOX_GONE && !strstr(error_message(), "does not exist"))
        return error_renumber(0);
    if (life_end(lease) < 0)
        return -1;
    error_new("the sandbox was not found: it has ended, and `agentsbx result %s` says why",
              lease->sandbox);
    return error_renumber(ENOENT);
}

static struct json *describe(const struct lease *lease)
{
    struct json *sandbox = json_new(JSON_OBJECT);

    json_set(sandbox, "sandboxID", json_string(lease->id));
    json_set(sandbox, "templateID", json_string(lease->template));
    json_set(sandbox, "alias", json_string(lease->template));
    json_set(sandbox, "clientID", json_string(lease->sandbox));
    json_set(sandbox, "envdVersion", json_string(ENVD_VERSION));
    return sandbox;
}

struct json *control_describe(const struct lease *lease)
{
    struct json *sandbox = describe(lease);

    json_set(sandbox, "envdAccessToken", json_string(lease->token));
    /* Without a domain the SDKs make links to E2B's own, and would send the secret id there. */
    json_set(sandbox, "domain", json_string("agentsbx.invalid"));
    return sandbox;
}

struct json *control_describe_listed(const struct lease *lease)
{
    struct json *sandbox = describe(lease);

    json_set(sandbox, "startedAt", json_string(clock_format(lease->started, 3)));
    json_set(sandbox, "endAt", json_string(clock_format(lease->ends, 3)));
    json_set(sandbox, "state", json_string(life_is_paused(lease) ? "paused" : "running"));
    json_set(sandbox, "cpuCount", json_int(serve_settings.cpus));
    json_set(sandbox, "memoryMB", json_int(serve_settings.memory_mib));
    json_set(sandbox, "diskSizeMB", json_int(serve_settings.disk_mib));
    struct json *metadata = json_set(sandbox, "metadata", json_new(JSON_OBJECT));
    FOR_EACH(pair, lease->metadata)
        json_set(metadata, pair->key, json_string(pair->value));
    return sandbox;
}

const char *snapshot_label(const struct lease *snapshot)
{
    const char *name = snapshot->name ?: snapshot->id;

    return strchr(name, ':') ? name : arena_printf("%s:default", name);
}

/* Whether the text is its name or id, with or without the tag. */
static bool snapshot_is_called(const struct lease *snapshot, const char *text)
{
    const char *tagged = strchr(text, ':') ? text : arena_printf("%s:default", text);

    return snapshot->state == LEASE_RUNNING && text_equal(tagged, snapshot_label(snapshot));
}

int snapshot_find(const char *text, struct lease *snapshot)
{
    lease_list snapshots = leases_list(LEASE_SNAPSHOT);
    const struct lease *newest = NULL;

    FOR_EACH(candidate, snapshots)
        if (snapshot_is_called(candidate, text) &&
            (!newest || candidate->started > newest->started))
            newest = candidate;
    if (!newest) {
        error_new("snapshot \"%.128s\" was not found", text);
        return error_renumber(ENOENT);
    }
    *snapshot = *newest;
    return 0;
}

struct json *snapshot_describe(const struct lease *snapshot)
{
    struct json *info = json_new(JSON_OBJECT);
    struct json *names = json_set(info, "names", json_new(JSON_ARRAY));

    json_set(info, "snapshotID", json_string(snapshot_label(snapshot)));
    json_set(info, "memory", json_bool(snapshot->has_memory));
    if (snapshot->name)
        json_append(names, json_string(snapshot_label(snapshot)));
    return info;
}
