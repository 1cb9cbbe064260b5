#include "cgroup/manager.h"

#include <stdlib.h>
#include <string.h>
#include <systemd/sd-bus.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/library.h"
#include "base/text.h"

#define SERVICE "org.freedesktop.systemd1"
#define OBJECT "/org/freedesktop/systemd1"
#define INTERFACE SERVICE ".Manager"
#define PRIVATE_SOCKET "/run/systemd/private"
#define PATIENCE (60 * SECOND)

// clang-format off
#define SD_BUS_CALLS(EACH) \
    EACH(sd_bus_new) EACH(sd_bus_set_address) EACH(sd_bus_set_bus_client) EACH(sd_bus_start) \
    EACH(sd_bus_open_system) EACH(sd_bus_close_unref) EACH(sd_bus_call) EACH(sd_bus_process) \
    EACH(sd_bus_wait) EACH(sd_bus_match_signal) EACH(sd_bus_error_free) \
    EACH(sd_bus_message_new_method_call) EACH(sd_bus_message_unref) EACH(sd_bus_message_read) \
    EACH(sd_bus_message_append) EACH(sd_bus_message_append_array) \
    EACH(sd_bus_message_open_container) EACH(sd_bus_message_close_container)
#define DECLARE(function) static LAZY(function);
#define LIST_SYMBOL(function) LAZY_SYMBOL(function),
SD_BUS_CALLS(DECLARE)
static const struct library_symbol symbols[] = {SD_BUS_CALLS(LIST_SYMBOL)};
// clang-format on

struct call {
    sd_bus *bus;
    sd_bus_message *request, *reply;
    sd_bus_error refusal;
    int status;               /* the first failure while the request is built, as -errno */
    const char *job, *result; /* for a method that queues a job */
};

static void call_close(struct call *call)
{
    if (!call->bus)
        return;
    lazy_sd_bus_error_free(&call->refusal);
    lazy_sd_bus_message_unref(call->request);
    lazy_sd_bus_message_unref(call->reply);
    lazy_sd_bus_close_unref(call->bus);
}

#define OWNED_CALL __attribute__((cleanup(call_close)))
/* One step in building a request, unless an earlier one failed. */
#define STEP(call, function, ...) \
    ((call)->status = (call)->status < 0 ? (call)->status : lazy_##function(__VA_ARGS__))
#define APPEND(call, ...) STEP(call, sd_bus_message_append, (call)->request, __VA_ARGS__)
#define OPEN(call, ...) STEP(call, sd_bus_message_open_container, (call)->request, __VA_ARGS__)
#define CLOSE(call) STEP(call, sd_bus_message_close_container, (call)->request)

static int call_open(struct call *call, const char *user_bus, const char *interface,
                     const char *method)
{
    if (library_load("libsystemd.so.0", "libsystemd0", symbols, ARRAY_SIZE(symbols)) < 0)
        return -1;
    /* Root can reach systemd directly: that is quicker, and needs no bus daemon. */
    if (user_bus || (geteuid() == 0 && access(PRIVATE_SOCKET, W_OK) == 0)) {
        STEP(call, sd_bus_new, &call->bus);
        STEP(call, sd_bus_set_address, call->bus, user_bus ?: "unix:path=" PRIVATE_SOCKET);
        STEP(call, sd_bus_set_bus_client, call->bus, user_bus != NULL);
        STEP(call, sd_bus_start, call->bus);
    } else {
        STEP(call, sd_bus_open_system, &call->bus);
    }
    STEP(call, sd_bus_message_new_method_call, call->bus, &call->request, SERVICE, OBJECT,
         interface, method);
    if (call->status >= 0)
        return 0;
    /* Not errno's words, which Docker would read as a missing command. */
    error_record(0, "cannot reach systemd on %s (%s): %s", user_bus ?: "the system bus",
                 strerrorname_np(-call->status),
                 user_bus ? "log in with dbus-user-session installed, or drop --systemd-cgroup"
                          : "drop --systemd-cgroup on a host that doesn't run it");
    return -1;
}

static int call_send(struct call *call)
{
    STEP(call, sd_bus_call, call->bus, call->request, PATIENCE / 1000, &call->refusal,
         &call->reply);
    if (call->status >= 0)
        return 0;
    return error_new("systemd: %s", call->refusal.message ?: strerror(-call->status));
}

static int note_finished_job(sd_bus_message *signal, void *context, sd_bus_error *unused)
{
    struct call *call = context;
    const char *job, *unit, *result;
    uint32_t id;

    (void)unused;
    if (lazy_sd_bus_message_read(signal, "uoss", &id, &job, &unit, &result) > 0 &&
        text_equal(job, call->job))
        call->result = arena_strdup(result);
    return 0;
}

static int call_run_job(struct call *call)
{
    int64_t deadline = clock_monotonic() + PATIENCE;

    STEP(call, sd_bus_match_signal, call->bus, NULL, NULL, OBJECT, INTERFACE, "JobRemoved",
         note_finished_job, call);
    if (call_send(call) < 0)
        return -1;
    STEP(call, sd_bus_message_read, call->reply, "o", &call->job);
    while (call->status >= 0 && !call->result && clock_monotonic() < deadline)
        if (STEP(call, sd_bus_process, call->bus, NULL) == 0)
            STEP(call, sd_bus_wait, call->bus, (uint64_t)clock_milliseconds_until(deadline) * 1000);
    if (text_equal(call->result, "done"))
        return 0;
    return error_new("systemd's job ended with \"%s\": see journalctl",
                     call->result ?: strerror(call->status < 0 ? -call->status : ETIMEDOUT));
}

static void append_value(struct call *call, const struct property *property)
{
    const char *type = property->type;

    if (text_equal(type, "s")) {
        APPEND(call, type, property->strings.items[0]);
    } else if (text_equal(type, "ay")) {
        STEP(call, sd_bus_message_append_array, call->request, 'y', property->bytes.items,
             property->bytes.count);
    } else if (text_equal(type, "au")) {
        APPEND(call, type, 1, (uint32_t)property->number);
    } else if (*type == 'a') {
        size_t width = text_equal(type, "as") ? 1 : 2;

        OPEN(call, 'a', type + 1);
        for (size_t i = 0; i < property->strings.count; i += width)
            APPEND(call, type + 1, property->strings.items[i],
                   property->strings.items[i + width - 1]);
        CLOSE(call);
    } else if (*type == 't' || *type == 'x') {
        APPEND(call, type, property->number);
    } else {
        APPEND(call, type, (uint32_t)property->number);
    }
}

static void append_properties(struct call *call, property_list properties)
{
    OPEN(call, 'a', "(sv)");
    FOR_EACH(property, properties) {
        OPEN(call, 'r', "sv");
        APPEND(call, "s", property->name);
        OPEN(call, 'v', property->type);
        append_value(call, property);
        CLOSE(call);
        CLOSE(call);
    }
    CLOSE(call);
}

const char *manager_root(const char *user_bus)
{
    OWNED_CALL struct call call = {0};
    const char *path = NULL;

    if (call_open(&call, user_bus, "org.freedesktop.DBus.Properties", "Get") < 0)
        return NULL;
    APPEND(&call, "ss", INTERFACE, "ControlGroup");
    if (call_send(&call) < 0)
        return NULL;
    if (lazy_sd_bus_message_read(call.reply, "v", "s", &path) > 0)
        return arena_strdup(path);
    error_new("systemd did not name its cgroup");
    return NULL;
}

int manager_start(const char *user_bus, const char *unit, property_list properties)
{
    OWNED_CALL struct call call = {0};

    if (call_open(&call, user_bus, INTERFACE, "StartTransientUnit") < 0)
        return -1;
    APPEND(&call, "ss", unit, "replace");
    append_properties(&call, properties);
    APPEND(&call, "a(sa(sv))", 0);
    return call_run_job(&call) < 0 ? error_wrap("start %s", unit) : 0;
}

int manager_stop(const char *user_bus, const char *unit)
{
    OWNED_CALL struct call call = {0};

    if (call_open(&call, user_bus, INTERFACE, "StopUnit") < 0)
        return -1;
    APPEND(&call, "ss", unit, "replace");
    if (call_run_job(&call) < 0 && !text_equal(call.refusal.name, SERVICE ".NoSuchUnit"))
        return error_wrap("stop %s", unit);
    return 0;
}

int manager_set(const char *user_bus, const char *unit, property_list properties)
{
    OWNED_CALL struct call call = {0};

    if (call_open(&call, user_bus, INTERFACE, "SetUnitProperties") < 0)
        return -1;
    APPEND(&call, "sb", unit, true);
    append_properties(&call, properties);
    return call_send(&call) < 0 ? error_wrap("set the limits of %s", unit) : 0;
}

int manager_attach(const char *user_bus, const char *unit, const char *subgroup, pid_t pid)
{
    OWNED_CALL struct call call = {0};

    if (call_open(&call, user_bus, INTERFACE, "AttachProcessesToUnit") < 0)
        return -1;
    APPEND(&call, "ssau", unit, subgroup, 1, (uint32_t)pid);
    return call_send(&call) < 0 ? error_wrap("enter %s", unit) : 0;
}
