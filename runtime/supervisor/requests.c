/* What commands and other supervisors ask of this one. */
#include "supervisor/requests.h"
#include "base/arena.h"
#include "policy/keys.h"
#include "policy/stored_plan.h"
#include "supervisor/deadline.h"
#include "supervisor/start.h"
#include "supervisor/stop.h"
#include "supervisor/supervisor.h"
#include "supervisor/update.h"

/* What systemd lets a datagram socket queue. The kernel's own default is far less. */
enum { BACKLOG_LIMIT = 512 };

/* Numbers alone are taken, since the arena is released after each request. An exec keeps the values
 * that it may have asked for. */
static int reload_policy(struct supervisor *supervisor, const struct control_message *request)
{
    struct stored_plan stored;

    (void)request;
    if (stored_plan_load(supervisor->job.state_dir, &stored) < 0)
        return -1;
    FOR_EACH_IN_ARRAY(key, policy_keys)
        if (key_is_number(key) && !key->per_exec)
            key_set(&supervisor->policy, key, key_get(&stored.policy, key));
    if (!supervisor->job.is_exec)
        engine_order(supervisor, ENGINE_SET_PIDS, supervisor->policy.pids);
    return 0;
}

static int start(struct supervisor *supervisor, const struct control_message *request)
{
    (void)request;
    return supervisor_start(supervisor);
}

static int stop(struct supervisor *supervisor, const struct control_message *request)
{
    static const enum end_reason reasons[] = {
        END_SIGNALED, [KILL_FOR_DELETE] = END_SIGNALED, [KILL_TO_SUSPEND] = END_SUSPENDED,
        [KILL_AT_TIMEOUT] = END_TIMEOUT};
    size_t why = (size_t)request->value < ARRAY_SIZE(reasons) ? (size_t)request->value : 0;

    if (why == KILL_AT_TIMEOUT && supervisor->job.is_exec && supervisor->phase <= PHASE_RUNNING) {
        supervisor->ends_with_sandbox = true;
        violation_hear(supervisor, "timeout", "sandbox stopped",
                       arena_printf("stopped with the sandbox, which sleeps at %s",
                                    violation_setting(supervisor, "timeout")));
    }
    supervisor->layer.deleted |= request->kind == CONTROL_KILL && why == KILL_FOR_DELETE;
    supervisor_stop(supervisor, request->kind == CONTROL_FAILED ? END_START_FAILED : reasons[why]);
    return 0;
}

static int pass_signal(struct supervisor *supervisor, const struct control_message *request)
{
    if (supervisor->job.plan->engine.has_guest && supervisor->phase == PHASE_RUNNING)
        engine_order(supervisor,
                     request->kind == CONTROL_SIGNAL ? ENGINE_SIGNAL : ENGINE_SIGNAL_ALL,
                     (uint64_t)request->value);
    else
        keeper_order(supervisor, KEEPER_SIGNAL, request->value);
    return 0;
}

static int set_clock(struct supervisor *supervisor, const struct control_message *request)
{
    deadline_pause(supervisor, request->kind == CONTROL_PAUSED);
    return 0;
}

static int note_setid(struct supervisor *supervisor, const struct control_message *request)
{
    (void)request;
    supervisor->traps.sweep.setid_made = true;
    return 0;
}

static int sample(struct supervisor *supervisor, const struct control_message *request)
{
    (void)request;
    limits_sample(supervisor);
    return 0;
}

static int hear_notice(struct supervisor *supervisor, const struct control_message *request)
{
    if (supervisor->phase <= PHASE_DRAINING)
        violation_hear(supervisor, request->key, request->detail, request->text);
    if (request->value != END_DISK && request->value != END_TIMEOUT)
        return 0;
    supervisor->ends_with_sandbox = supervisor->phase <= PHASE_RUNNING;
    if (request->value == END_DISK)
        disk_stop(supervisor);
    else
        supervisor_stop(supervisor, END_TIMEOUT);
    return 0;
}

static void give_networks(struct supervisor *supervisor, const struct control_message *request,
                          int answer)
{
    const int namespaces[] = {supervisor->outer, supervisor->inner};

    (void)request;
    /* Every exec asks for the networks before it has a supervisor. */
    limits_catch_up(supervisor);
    control_answer(answer, 0, namespaces, 1 + (supervisor->inner >= 0));
}

static void measure_disk(struct supervisor *supervisor, const struct control_message *request,
                         int answer)
{
    (void)request;
    limits_answer(supervisor, answer);
}

/* The phases in which each request is allowed. `obey` is for one whose answer is only its result.
 */
static const struct {
    enum phase from, to;
    int (*obey)(struct supervisor *, const struct control_message *);
    void (*answer)(struct supervisor *, const struct control_message *, int answer);
} requests[] = {
    [CONTROL_START] = {PHASE_CREATED, PHASE_CREATED, .obey = start},
    [CONTROL_KILL] = {PHASE_CREATED, PHASE_DONE, .obey = stop},
    [CONTROL_FAILED] = {PHASE_CREATED, PHASE_LINGERING, .obey = stop},
    [CONTROL_SIGNAL] = {PHASE_CREATED, PHASE_LINGERING, .obey = pass_signal},
    [CONTROL_SIGNAL_ALL] = {PHASE_CREATED, PHASE_LINGERING, .obey = pass_signal},
    [CONTROL_PAUSED] = {PHASE_CREATED, PHASE_LINGERING, .obey = set_clock},
    [CONTROL_RESUMED] = {PHASE_CREATED, PHASE_LINGERING, .obey = set_clock},
    [CONTROL_RELOAD] = {PHASE_CREATED, PHASE_LINGERING, .obey = reload_policy},
    [CONTROL_UPDATE] = {PHASE_CREATED, PHASE_LINGERING, .obey = update_take},
    [CONTROL_HAS_GATEWAY] = {PHASE_CREATED, PHASE_RUNNING, .obey = network_has_gateway},
    [CONTROL_TAKE_GATEWAY] = {PHASE_CREATED, PHASE_RUNNING, .answer = network_take_gateway},
    [CONTROL_NOTICE] = {PHASE_CREATED, PHASE_LINGERING, .obey = hear_notice},
    [CONTROL_SETID_MADE] = {PHASE_CREATED, PHASE_LINGERING, .obey = note_setid},
    [CONTROL_SAMPLE] = {PHASE_RUNNING, PHASE_RUNNING, .obey = sample},
    [CONTROL_NETWORK] = {PHASE_CREATED, PHASE_RUNNING, .answer = give_networks},
    [CONTROL_CREDENTIAL] = {PHASE_CREATED, PHASE_RUNNING, .answer = credentials_answer},
    [CONTROL_DISK] = {PHASE_CREATED, PHASE_LINGERING, .answer = measure_disk},
    [CONTROL_LAYER] = {PHASE_CREATED, PHASE_DONE, .answer = layer_answer},
    [CONTROL_GUARD] = {PHASE_CREATED, PHASE_DONE, .answer = layer_answer},
    [CONTROL_STDIO] = {PHASE_CREATED, PHASE_DONE, .answer = layer_answer},
    [CONTROL_BUDGET] = {PHASE_RUNNING, PHASE_RUNNING, .answer = budget_answer},
    [CONTROL_HOLD] = {PHASE_RUNNING, PHASE_RUNNING, .answer = budget_answer},
    [CONTROL_CHECKPOINTED] = {PHASE_RUNNING, PHASE_RUNNING, .answer = budget_answer},
};

static int check_allowed(const struct supervisor *supervisor, uint32_t kind)
{
    if (kind >= ARRAY_SIZE(requests) || (!requests[kind].obey && !requests[kind].answer))
        return error_new("this sandbox's supervisor is too old for request %u", kind);
    if (supervisor->phase >= requests[kind].from && supervisor->phase <= requests[kind].to)
        return 0;
    return error_new(kind == CONTROL_START ? "the sandbox is past its start"
                                           : "container not running");
}

static void on_request(void *context, short ready)
{
    struct supervisor *supervisor = context;
    struct control_message request;
    OWNED_FD int answer = -1;

    (void)ready;
    if (control_receive(supervisor->requests.fd, &request, &answer, 1) <= 0)
        return;
    idle_end(supervisor);

    int result = check_allowed(supervisor, request.kind);
    if (result == 0 && requests[request.kind].answer) {
        requests[request.kind].answer(supervisor, &request, answer);
        return;
    }
    if (result == 0)
        result = requests[request.kind].obey(supervisor, &request);
    if (answer >= 0)
        control_answer(answer, result, NULL, 0);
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
