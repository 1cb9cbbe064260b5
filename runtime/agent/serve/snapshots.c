/* The routes that save a sandbox, and fork it. */
#include <string.h>

#include "agent/serve/control.h"
#include "agent/serve/life.h"
#include "agent/serve/order.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:"

enum { NAME_LIMIT = 128, FORK_LIMIT = 100 };

struct body {
    const char *name;
    optional_int timeout;
    int64_t count;
};

#define THIS struct body
static const struct schema body_schema =
    STRUCT(FIELD("name", name, &schema_string), FIELD("timeout", timeout, &schema_seconds),
           FIELD("count", count, AN_INTEGER(int64_t, 1, FORK_LIMIT)));
#undef THIS

static int check_name(const char *name)
{
    if (!*name || strlen(name) > NAME_LIMIT || name[strspn(name, NAME_LETTERS)])
        return error_new("name: use up to %d letters, digits and . _ - :", NAME_LIMIT);
    return order_names_template(name) ? error_new("name: %s is a template: choose another", name)
                                      : 0;
}

static int claim_running(const char *id, struct lease *lease)
{
    if (control_claim(id, lease) < 0)
        return -1;
    if (!life_is_paused(lease))
        return 0;
    error_new("the sandbox is paused: connect to it first");
    return conflict();
}

static int remove_snapshot(struct lease *snapshot)
{
    return lease_lock(snapshot, true) < 0 ? -1 : lease_remove(snapshot);
}

static int complete(const struct lease *lease, struct lease *snapshot)
{
    snapshot->state = LEASE_RUNNING;
    if (life_save(lease, snapshot) == 0 && lease_write(snapshot) == 0 && lease_flush(snapshot) == 0)
        return 0;

    struct error cause = error_save();
    lease_remove(snapshot);
    error_restore(&cause);
    return -1;
}

int route_snapshot(struct http_request *request, const char *id)
{
    struct lease lease, older;
    struct body body = {0};

    if (control_read_body(request, &body_schema, &body) < 0 ||
        (body.name && check_name(body.name) < 0))
        return bad_request();
    if (claim_running(id, &lease) < 0)
        return -1;

    struct lease snapshot = lease;
    bool replaces = body.name && snapshot_find(body.name, &older) == 0;
    snapshot.name = body.name;
    snapshot.source = lease.id;
    snapshot.started = clock_wall();
    if (lease_add(LEASE_SNAPSHOT, &snapshot) < 0 || complete(&lease, &snapshot) < 0)
        return -1;
    if (replaces)
        remove_snapshot(&older);
    return http_respond_json(request, 201, snapshot_describe(&snapshot));
}

int route_delete_snapshot(struct http_request *request, const char *id)
{
    struct lease snapshot;

    if (snapshot_find(id, &snapshot) < 0 || remove_snapshot(&snapshot) < 0)
        return -1;
    return http_respond(request, 204, NULL, NULL, 0);
}

static struct json *fork_one(const struct lease *parent, const struct lease *saved, int64_t timeout)
{
    struct json *result = json_new(JSON_OBJECT);
    struct lease child = *parent;

    child.started = clock_wall();
    if (lease_add(LEASE_SANDBOX, &child) == 0 &&
        life_start_from(&child, saved, (string_list){0}, timeout) == 0) {
        lease_unlock(&child);
        json_set(result, "sandbox", control_describe(&child));
        return result;
    }

    struct json *error = json_set(result, "error", json_new(JSON_OBJECT));
    json_set(error, "code", json_int(error_number() == EDQUOT ? 429 : 500));
    json_set(error, "message", json_string(arena_strdup(error_message())));
    return result;
}

static int fork_all(const struct lease *lease, struct lease *saved, int64_t count, int64_t timeout,
                    struct json *results)
{
    OWNED_FD int folder =
        dir_remove(AT_FDCWD, saved->path) < 0 ? -1 : dir_make(AT_FDCWD, saved->folder, 0700);

    if (folder < 0 || life_save(lease, saved) < 0)
        return -1;
    for (int64_t i = 0; i < count; i++)
        json_append(results, fork_one(lease, saved, timeout));
    return 0;
}

int route_fork(struct http_request *request, const char *id)
{
    struct json *results = json_new(JSON_ARRAY);
    struct body body = {.count = 1};
    struct lease lease;
    int64_t timeout;

    if (control_read_body(request, &body_schema, &body) < 0 || claim_running(id, &lease) < 0 ||
        control_timeout(body.timeout, life_time_left(&lease), &timeout) < 0)
        return -1;

    /* Inside the parent's folder, so that it goes with that even if this process is killed. */
    struct lease saved = {.path = arena_printf("%s/fork", lease.path),
                          .folder = arena_printf("%s/fork/state", lease.path)};
    int result = fork_all(&lease, &saved, body.count, timeout, results);
    struct error cause = error_save();
    dir_remove(AT_FDCWD, saved.path);
    error_restore(&cause);
    return result < 0 ? -1 : http_respond_json(request, 201, results);
}
