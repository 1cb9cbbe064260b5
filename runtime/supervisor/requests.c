/* What commands and other supervisors ask of this one. */
#include "supervisor/requests.h"
#include "policy/keys.h"
#include "policy/stored_plan.h"
#include "supervisor/deadline.h"
#include "supervisor/start.h"
#include "supervisor/stop.h"
#include "supervisor/supervisor.h"

/* What systemd lets a datagram socket queue. The kernel's own default is far less. */
enum { BACKLOG_LIMIT = 512 };

/* Numbers alone are taken, since the arena is released after each request. An exec keeps the values
 * that it may have asked for. */
static int reload_policy(struct supervisor *supervisor)
{
    struct stored_plan stored;

    if (stored_plan_load(supervisor->job.state_dir, &stored) < 0)
        return -1;
    FOR_EACH_IN_ARRAY(key, policy_keys)
        if (key_is_number(key) && !key->per_exec)
            key_set(&supervisor->policy, key, key_get(&stored.policy, key));
    return 0;
}

static int obey(struct supervisor *supervisor, const struct control_message *request)
{
    switch (request->kind) {
    case CONTROL_START:
        return supervisor_start(supervisor);
    case CONTROL_KILL:
        supervisor_stop(supervisor, request->value == KILL_TO_SUSPEND   ? END_SUSPENDED
                                    : request->value == KILL_AT_TIMEOUT ? END_TIMEOUT
                                                                        : END_SIGNALED);
        return 0;
    case CONTROL_FAILED:
        supervisor_stop(supervisor, END_START_FAILED);
        return 0;
    case CONTROL_SIGNAL:
        keeper_order(supervisor, KEEPER_SIGNAL, request->value);
        return 0;
    case CONTROL_PAUSED:
    case CONTROL_RESUMED:
        deadline_pause(supervisor, request->kind == CONTROL_PAUSED);
        return 0;
    case CONTROL_SETID_MADE:
        supervisor->traps.sweep.setid_made = true;
        return 0;
    case CONTROL_RELOAD:
        return reload_policy(supervisor);
    case CONTROL_NETWORK:
        return supervisor->phase > PHASE_RUNNING ? error_new("container not running") : 0;
    case CONTROL_NOTICE:
        if (supervisor->phase <= PHASE_DRAINING)
            violation_hear(supervisor, request->key, request->detail, request->text);
        if (request->value == END_DISK || request->value == END_TIMEOUT) {
            supervisor->ends_with_sandbox = supervisor->phase <= PHASE_RUNNING;
            if (request->value == END_DISK)
                disk_stop(supervisor);
            else
                supervisor_stop(supervisor, END_TIMEOUT);
        }
        return 0;
    default:
        return error_new("this sandbox's supervisor is too old for request %u", request->kind);
    }
}

static void on_request(void *context, short ready)
{
    struct supervisor *supervisor = context;
    const int namespaces[] = {supervisor->outer, supervisor->inner};
    struct control_message request;
    OWNED_FD int answer = -1;

    (void)ready;
    if (control_receive(supervisor->requests.fd, &request, &answer, 1) <= 0 ||
        layer_answer(supervisor, &request, answer) || budget_answer(supervisor, &request, answer))
        return;
    if (request.kind == CONTROL_DISK) {
        limits_answer(supervisor, answer);
        return;
    }
    int result = obey(supervisor, &request);
    size_t count = request.kind == CONTROL_NETWORK ? 1 + (supervisor->inner >= 0) : 0;
    if (answer >= 0)
        control_answer(answer, result, namespaces, count);
}

void requests_catch_up(struct supervisor *supervisor)
{
    for (int taken = 0; taken < BACKLOG_LIMIT && fd_wait_readable(supervisor->requests.fd, 0) > 0;
         taken++)
        on_request(supervisor, POLLIN);
}

void requests_listen(struct supervisor *supervisor, int socket)
{
    loop_add(&supervisor->loop, &supervisor->requests, on_request, supervisor);
    supervisor->requests.fd = socket;
}
