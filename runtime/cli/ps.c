#include <spawn.h>
#include <stdio.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/flags.h"
#include "container/container.h"

enum { OUTPUT_LIMIT = 256 << 20 };

static const char *format;

static const struct flag flags[] = {
    {"format", 'f', .text = &format, .value_name = "FORMAT", .help = "table or json"},
    {0},
};

static const char *run_ps(string_list argv)
{
    posix_spawn_file_actions_t actions;
    int ends[2], status;
    pid_t pid;

    if (pipe2(ends, O_CLOEXEC) < 0) {
        error_errno("make a pipe");
        return NULL;
    }
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    bool spawned =
        posix_spawnp(&pid, "ps", &actions, NULL, (char *const *)argv.items, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    const char *output = file_read_fd(ends[0], OUTPUT_LIMIT, NULL);
    close(ends[0]);

    if (spawned && process_reap(pid, &status) == 0 && status == 0)
        return output;
    error_new("`%s` failed: check its options and that procps is installed, or use --format json",
              text_join(argv, " "));
    return NULL;
}

static int print_table(string_list pids, string_list options)
{
    string_list argv = text_split(options.count ? "ps" : "ps -ef", " ");
    size_t column = 0;

    FOR_EACH(option, options)
        LIST_APPEND(argv, *option);
    const char *output = run_ps(argv);
    if (!output)
        return -1;

    string_list lines = text_split(output, "\n");
    string_list headings = text_split(lines.count ? lines.items[0] : "", " \t");
    while (column < headings.count && !text_equal(headings.items[column], "PID"))
        column++;
    if (column == headings.count)
        return error_new("couldn't find PID field in ps output: ask ps for that column");
    FOR_EACH(line, lines) {
        string_list fields = text_split(*line, " \t");

        if (line == lines.items ||
            (column < fields.count && text_listed(pids, fields.items[column])))
            puts(text_printable(*line));
    }
    return 0;
}

static int run(const struct runtime *runtime, string_list arguments)
{
    struct container container;
    string_list numbers = {0};
    pid_list pids;
    bool json;

    if (flags_want_json(format, &json) < 0 ||
        container_open(runtime, arguments.items[0], LOCK_NONE, &container) < 0)
        return -1;
    if (container.state.cgroup.layout == CGROUP_NONE)
        return error_new("the container has no cgroup to list: delegate one to this user");
    if (cgroup_processes(&container.state.cgroup, &pids) < 0)
        return -1;
    FOR_EACH(pid, pids)
        LIST_APPEND(numbers, arena_printf("%d", *pid));
    if (!json)
        return print_table(numbers, (string_list){arguments.items + 1, arguments.count - 1, 0});
    printf("[%s]\n", text_join(numbers, ","));
    return 0;
}

const struct command command_ps = {
    .name = "ps",
    .usage = "ID [PS-OPTION...]",
    .summary = "list a container's processes",
    .flags = flags,
    .min_arguments = 1,
    .max_arguments = ANY_NUMBER,
    .wraps_command = true,
    .run = run,
};
