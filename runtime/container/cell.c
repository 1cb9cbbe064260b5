#include "container/cell.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/isolation.h"
#include "base/arena.h"
#include "base/cell_protocol.h"
#include "base/text.h"
#include "policy/request.h"
#include "policy/secrets.h"
#include "policy/update.h"
#include "supervisor/capabilities.h"
#include "supervisor/network_attempts.h"

/* A result is held in memory, as that of `--json` is. */
enum { OUTPUT_LIMIT = 64 << 20 };

struct cell_request {
    const char *language, *context, *timeout;
    string_list env, notices;
    bool lower_only, loss_fails, end;
};

#define THIS struct cell_request
static const struct schema request_schema = STRUCT(
    REQUIRED("language", language, &schema_string), REQUIRED("context", context, &schema_string),
    FIELD("timeout", timeout, &schema_string), FIELD("env", env, &schema_strings),
    FIELD("notices", notices, &schema_strings), FIELD("lowerOnly", lower_only, &schema_bool),
    FIELD("lossFails", loss_fails, &schema_bool), FIELD("end", end, &schema_bool));
#undef THIS

static void watch_network(const struct cell_host *host)
{
    int networks[] = {-1, -1};

    supervisor_ask(container_supervisor(&host->container), CONTROL(CONTROL_NETWORK), networks);
    if (networks[1] >= 0)
        network_attempts_open(&host->policy, networks[1]);
    fd_close(&networks[0]);
    fd_close(&networks[1]);
}

int cell_host_open(struct cell_host *host, const struct runtime *runtime, const char *id)
{
    struct container *container = &host->container;

    host->keeper = -1;
    if (container_open(runtime, id, LOCK_SHARED, container) < 0)
        return container_id_is_valid(id) && container_lasts(id) ? 0 : -1;
    if (container_status(container) == STATUS_STOPPED ||
        container_status(container) == STATUS_CREATING)
        return 0;
    if (!container->state.supervisor.pid)
        return error_new(NEEDS_SUPERVISOR("a cell"));
    if (container_load_config(container) < 0)
        return -1;
    if (isolation_check_command(&container->stored.policy, "cell") < 0)
        return -1;
    host->plan = openat(container->dir, STORED_PLAN_FILE, O_PATH | O_CLOEXEC);
    host->policy = container->stored.policy;
    host->redactor.socket.fd = -1;
    if (container_tighten(container, MOMENT_EXEC, &host->policy) < 0 ||
        container_lock(container, LOCK_NONE) < 0)
        return -1;
    watch_network(host);
    host->keeper = process_open(container->state.init);
    return capabilities_keep_for_cells(&host->policy) < 0 ? -1 : host->keeper >= 0;
}

static int check_code(const struct policy *policy, const struct frame *code)
{
    size_t line = 1;

    if (code->size > policy->code_size)
        return error_new("the code has %zu bytes, which is over code-size=%s: split it, or put "
                         "its data in a file",
                         code->size, policy_value(policy, "code-size"));
    for (size_t at = 0, length; at < code->size; at += length) {
        length = text_utf8_length(code->bytes + at, code->size - at);
        if (!length || !code->bytes[at])
            return error_new("line %zu of the code has the byte 0x%02x: code must be UTF-8 text, "
                             "with no NUL",
                             line, (unsigned char)code->bytes[at]);
        line += code->bytes[at] == '\n';
    }
    return 0;
}

/* For the cell's record and notices. */
static int take_updates(const struct cell_host *host, struct policy *policy)
{
    struct stored_plan stored;
    struct stat status;

    if (fstat(host->plan, &status) < 0 || status.st_nlink > 0)
        return 0;
    if (stored_plan_load(host->container.dir, &stored) < 0)
        return error_number() == ENOENT ? 0 : -1;
    FOR_EACH_IN_ARRAY(id, update_keys)
        policy_carry_update(&stored.policy, *id, policy);
    return 0;
}

static int resolve_policy(const struct cell_host *host, const struct cell_request *request,
                          struct policy *policy)
{
    struct oci_process asking = {0};
    struct setting wanted;

    FOR_EACH(variable, request->env)
        if (text_after(*variable, REQUEST_VARIABLE) || strcspn(*variable, "=") == 0 ||
            !strchr(*variable, '='))
            return error_new("a cell cannot have the variable \"%.*s\": give NAME=VALUE, with a "
                             "name that does not start with " REQUEST_VARIABLE,
                             (int)strcspn(*variable, "="), *variable);
    if (request->timeout &&
        key_parse(&policy_keys[KEY_EXEC_TIMEOUT], request->timeout, (string_map){0}, &wanted) < 0)
        return error_wrap("the cell's timeout");
    if (request->timeout && !(request->lower_only && wanted.number >= host->policy.exec_timeout))
        LIST_APPEND(asking.env, arena_printf(REQUEST_VARIABLE "EXEC_TIMEOUT=%s", request->timeout));
    if (policy_resolve_exec(&host->policy, &asking, policy) < 0 || take_updates(host, policy) < 0)
        return -1;
    if (policy->output == POLICY_NONE)
        policy->output = OUTPUT_LIMIT;
    return 0;
}

/* The code is searched as the script of `sh -c` is. */
static int learn_secrets(struct cell_host *host, string_list env, const char *code)
{
    const char *script[] = {"-c", arena_printf("%s\n", code)};
    struct plan found = {0};

    policy_find_secrets(&(struct oci_process){.env = env, .args = {script, 2, 0}}, &found);
    if (found.secrets.count)
        redact_client_stop(&host->redactor);
    return redact_client_open(&host->redactor, &host->policy, found.secrets, host->container.dir);
}

static int supervise(struct cell_host *host, struct cell_job *cell,
                     const struct cell_request *request, const char *code)
{
    const struct container *container = &host->container;
    const char *args[] = {"cell", request->language, code};
    const struct oci_process process = {.args = {args, ARRAY_SIZE(args), 0}, .env = request->env};
    struct supervisor_job *job = &cell->job;

    job->id = container->id;
    job->state_dir = container->dir;
    job->plan = &container->stored.plan;
    job->config = &container->config;
    job->cgroup = job->container_cgroup;
    job->reader = request->loss_fails ? READER_CALLER : READER_JSON;
    job->process = &process;
    job->cell = json_new(JSON_OBJECT);
    json_set(job->cell, "language", json_string(request->language));
    json_set(job->cell, "context", json_string(request->context));
    cell->notices = request->notices;

    int result = learn_secrets(host, request->env, code) < 0 ? -1 : cell_supervise(cell);
    job->process = NULL;
    return result;
}

int cell_host_answer(struct cell_host *host, struct cell_client *client, const struct json *json,
                     const struct frame *code)
{
    const struct container *container = &host->container;
    struct cell_request request = {0};
    struct policy policy;
    struct driver driver;

    if (schema_decode(&request_schema, json, &request) < 0 ||
        resolve_policy(host, &request, &policy) < 0 || check_code(&policy, code) < 0)
        return -1;
    if (container_status(container) == STATUS_PAUSED)
        return error_new("container %s is paused: resume it first", container->id);

    struct cell_job cell = {container_job(container), .client = client, .driver = &driver,
                            .redactor = &host->redactor};
    int result = driver_connect(&driver, container->state.init.pid, host->keeper,
                                container->state.has_guest, request.language, request.context);
    cell.job.policy = &policy;
    cell.job.warnings = json_get(json, "warnings") ?: json_new(JSON_ARRAY);
    if (result > 0 && !request.end) {
        result = supervise(host, &cell, &request, arena_copy(code->bytes, code->size));
    } else if (result >= 0) {
        if (result > 0)
            driver_kill(&driver);
        if (request.end && driver.root >= 0)
            driver_forget(&driver);
        frame_add(&client->unsent, request.end ? CELL_RECORD : CELL_ABSENT, NULL, 0);
    }
    driver_close(&driver);
    return result;
}
