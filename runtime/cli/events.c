#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "cgroup/stats.h"
#include "cli/command.h"
#include "container/container.h"
#include "policy/units.h"

static const char *interval_text;
static bool once;

static const struct flag flags[] = {
    {"interval", .text = &interval_text, .value_name = "TIME",
     .help = "between two sets of counters; 5s by default"},
    {"stats", .on = &once, .help = "print the counters once, and exit"},
    {0},
};

static int print_event(const struct container *container, const char *type, struct json *data)
{
    struct json *event = json_new(JSON_OBJECT);

    json_set(event, "type", json_string(type));
    json_set(event, "id", json_string(container->id));
    if (data)
        json_set(event, "data", data);

    const char *line = json_format(event, false);
    return fd_write_all(STDOUT_FILENO, line, strlen(line));
}

static int print_stats(const struct container *container)
{
    struct json *stats = cgroup_stats(&container->state.cgroup);

    json_set(stats, "intel_rdt", rdt_stats(&container->state.rdt));
    json_set(stats, "network_interfaces", json_new(JSON_NULL));
    return print_event(container, "stats", stats);
}

static int print_ooms(const struct container *container, struct cgroup_oom_watch *watch)
{
    for (uint64_t left = cgroup_oom_count(&container->state.cgroup, watch); left; left--)
        if (print_event(container, "oom", NULL) < 0)
            return -1;
    return 0;
}

/* Until the first process ends. */
static int follow(const struct container *container, int init, int64_t interval)
{
    struct cgroup_oom_watch watch;
    int64_t next = clock_monotonic() + interval;

    if (cgroup_oom_open(&container->state.cgroup, &watch) < 0)
        return -1;
    for (struct arena_block *mark = arena_mark();; arena_release(mark)) {
        struct pollfd sources[] = {{.fd = init, .events = POLLIN}, watch.ready};

        if (TEMP_FAILURE_RETRY(poll(sources, ARRAY_SIZE(sources), clock_milliseconds_until(next))) <
            0)
            return error_errno("wait for events");
        if (print_ooms(container, &watch) < 0)
            return -1;
        if (sources[0].revents)
            return 0;
        if (clock_monotonic() < next)
            continue;
        if (print_stats(container) < 0)
            return -1;
        next = clock_monotonic() + interval;
    }
}

static int run(const struct runtime *runtime, string_list arguments)
{
    struct container container;
    uint64_t interval;

    if (!duration_parse(interval_text ?: "5s", &interval) || !interval || interval > INT64_MAX / 2)
        return error_new("--interval must be a time above 0, such as 5s or 500ms");
    if (container_open(runtime, arguments.items[0], LOCK_NONE, &container) < 0)
        return -1;

    OWNED_FD int init = process_open(container.state.init);
    if (init < 0)
        return error_new("container with id %s is not running", container.id);
    if (container.state.cgroup.layout == CGROUP_NONE)
        return error_new("the container has no cgroup to report on: delegate one to this user");
    return once ? print_stats(&container) : follow(&container, init, (int64_t)interval);
}

const struct command command_events = {
    .name = "events",
    .usage = "ID",
    .summary = "print a container's counters, and when it runs out of memory",
    .flags = flags,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
