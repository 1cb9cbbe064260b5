#include "agent/serve/dispatch.h"

#include <string.h>

#include "agent/serve/address.h"
#include "agent/serve/control.h"
#include "agent/serve/envd/envd.h"
#include "agent/serve/key.h"
#include "agent/serve/life.h"
#include "agent/serve/settings.h"
#include "agent/serve/signed_url.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

#define ENVD_PORT "49983"
#define CELLS_PORT "49999"

/* A * stands for one part of the path. Each route is also under /v2. */
static const struct route {
    const char *method, *pattern;
    control_route *run; /* NULL for one that would otherwise pass for an id */
} routes[] = {
    {"POST", "/sandboxes", route_create},
    {"GET", "/sandboxes", route_list},
    {"GET", "/sandboxes/metrics", NULL},
    {"GET", "/sandboxes/*", route_inspect},
    {"DELETE", "/sandboxes/*", route_kill},
    {"POST", "/sandboxes/*/connect", route_connect},
    {"POST", "/sandboxes/*/resume", route_connect},
    {"POST", "/sandboxes/*/timeout", route_timeout},
    {"PUT", "/sandboxes/*/network", route_network},
    {"POST", "/sandboxes/*/refreshes", route_refresh},
    {"POST", "/sandboxes/*/pause", route_pause},
    {"POST", "/sandboxes/*/snapshots", route_snapshot},
    {"POST", "/sandboxes/*/fork", route_fork},
    {"GET", "/snapshots", route_list_snapshots},
    {"DELETE", "/templates/*", route_delete_snapshot},
};

static bool path_matches(const char *pattern, const char *path, const char **id)
{
    for (*id = NULL; *pattern; pattern++) {
        size_t length = *pattern == '*' ? strcspn(path, "/") : *pattern == *path;

        if (!length)
            return false;
        if (*pattern == '*')
            *id = arena_copy(path, length);
        path += length;
    }
    return !*path;
}

static int status_of_error(void)
{
    switch (error_number()) {
    case EBADMSG:
        return 400;
    case ENOENT:
        return 404;
    case EALREADY:
        return 409;
    case EFBIG:
        return 413;
    case EDQUOT:
        return 429;
    default:
        return 500;
    }
}

static int serve_control(struct http_request *request)
{
    const char *key = key_read(serve_settings.key_file), *id;
    const char *path = text_after(request->path, "/v2") ?: request->path;

    if (!key) {
        log_error("%s", error_message());
        return http_refuse(request, 500, "the server cannot read its key: see its log");
    }
    if (!secret_matches(key, http_header(request, "X-API-Key")))
        return http_refuse(request, 401,
                           "X-API-Key is missing or wrong: set E2B_API_KEY as `agentsbx serve` "
                           "printed it");
    FOR_EACH_IN_ARRAY(route, routes) {
        if (!text_equal(route->method, request->method) || !path_matches(route->pattern, path, &id))
            continue;
        if (!route->run)
            break;
        return route->run(request, id);
    }
    return http_refuse(request, 501, "agentsbx does not implement %.16s %.200s of E2B's API",
                       request->method, request->path);
}

/* The SDKs send no token with these. The id, which is as secret, stands in for it. */
static bool needs_token(const char *path)
{
    return !text_equal(path, "/health") && !text_equal(path, "/contexts") &&
           !text_after(path, "/contexts/");
}

static int wake(struct lease *lease)
{
    if (!lease->auto_resume) {
        error_new("the sandbox was not found: it is paused, so connect to it first");
        return error_renumber(ENOENT);
    }

    int result = control_claim(lease->id, lease);
    if (result == 0 && life_is_paused(lease))
        result = life_resume(lease, DEFAULT_TIMEOUT_SECONDS * SECOND);
    lease_unlock(lease);
    return result;
}

/* The SDKs take 502, which E2B's proxy gives, to mean that the sandbox is not running. */
static int not_running(struct http_request *request)
{
    return error_number() == ENOENT ? http_refuse(request, 502, "%s", error_message()) : -1;
}

static int confirm(struct lease *lease)
{
    int result = control_claim(lease->id, lease);

    lease_unlock(lease);
    return result;
}

/* For a request that has proved its right to the sandbox. */
static int serve_inside(struct http_request *request, struct lease *lease)
{
    if ((life_is_paused(lease) && wake(lease) < 0) ||
        (text_equal(request->path, "/health") && confirm(lease) < 0))
        return not_running(request);
    if (envd_route(request, lease) == 0 || request->answered)
        return 0;

    struct error cause = error_save();
    if (confirm(lease) < 0)
        return not_running(request);
    error_restore(&cause);
    return cause.number == EFBIG ? -1 : error_renumber(0);
}

static int serve_sandbox(struct http_request *request, const char *id)
{
    const char *token = http_header(request, "X-Access-Token");
    const char *port = http_header(request, "E2b-Sandbox-Port") ?: ENVD_PORT;
    struct lease lease;

    if (control_find(id, &lease) < 0)
        return not_running(request);
    if ((token || needs_token(request->path)) && !secret_matches(lease.token, token))
        return http_refuse(request, 401, "X-Access-Token is missing or wrong");
    if (!text_equal(port, ENVD_PORT) && !text_equal(port, CELLS_PORT))
        return http_refuse(request, 501,
                           "agentsbx does not relay to port %.8s of a sandbox: the operator can "
                           "open one with the policy's `ingress`",
                           port);
    return serve_inside(request, &lease);
}

static int serve_signed(struct http_request *request)
{
    struct lease lease;

    if (signed_url_verify(request, &lease) == 0)
        return serve_inside(request, &lease);
    return error_number() == EACCES ? http_refuse(request, 401, "%s", error_message())
                                    : not_running(request);
}

static int serve(struct http_request *request)
{
    const char *host = http_header(request, "Host"), *origin = http_header(request, "Origin");
    const char *id = http_header(request, "E2b-Sandbox-Id");

    if (!address_is_ours(host))
        return http_refuse(request, 403,
                           "Host \"%.100s\" is not this server: use its address, or localhost",
                           host ?: "");
    if (origin && !text_equal(text_after(origin, "http://"), host))
        return http_refuse(request, 403,
                           "Origin \"%.100s\" is refused: web pages may not use this server",
                           origin);
    if (id)
        return serve_sandbox(request, id);
    return signed_url_matches(request) ? serve_signed(request) : serve_control(request);
}

void dispatch_request(int fd)
{
    struct http_request request;

    if (http_receive(fd, &request) < 0) {
        http_refuse(&request, error_number() == EFBIG ? 431 : 400, "%s", error_message());
        return;
    }
    if (serve(&request) == 0 || request.answered || error_number() == EPIPE)
        return;

    int status = status_of_error();
    if (status == 500)
        log_warning("%s", error_message());
    http_refuse(&request, status, "%s", error_message());
}
