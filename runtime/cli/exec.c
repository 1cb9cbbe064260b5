#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/log.h"
#include "base/redirect.h"
#include "base/safepath.h"
#include "base/text.h"
#include "cli/json_result.h"
#include "cli/launch_flags.h"
#include "cli/variables.h"
#include "container/detached.h"
#include "container/foreground.h"
#include "files/persist/persist.h"
#include "linux/program.h"
#include "record/store.h"

static struct exec_options options;
static struct {
    const char *process, *cwd, *user, *label, *apparmor, *environ_file, *id_file;
    string_list env, env_files, groups, capabilities;
    bool tty, detach, background, no_new_privs;
    struct detached_files files;
} given;

static const struct flag flags[] = {
    {"process", 'p', .text = &given.process, .value_name = "FILE",
     .help = "the process as JSON, in place of COMMAND and the flags that shape it"},
    {"detach", 'd', .on = &given.detach, .help = "return once it has started"},
    {"background", .on = &given.background,
     .help = "print its id and leave it running, for `logs` and `kill --exec`"},
    {"input", .text = &given.files.input, .value_name = "FILE",
     .help = "with --background: a file or FIFO for its standard input (default: none)"},
    {"id-file", .text = &given.id_file, .value_name = "FILE",
     .help = "write its id there, for `result --exec` and `kill --exec`"},
    {"json", .on = &json_result_wanted,
     .help = "print its record, output and notices as one JSON object"},
    {"tty", 't', .on = &given.tty, .help = "give it a terminal"},
    {"cwd", .text = &given.cwd, .value_name = "DIR",
     .help = "its working directory; a relative one starts at the container's"},
    {"env", 'e', .list = &given.env, .value_name = "NAME[=VALUE]",
     .help = "set a variable, by default to its value here"},
    {"env-file", .list = &given.env_files, .value_name = "FILE",
     .help = "set a variable for each line"},
    {"environ", .text = &given.environ_file, .value_name = "FILE",
     .help = "set the variables in a file like /proc/PID/environ, where a NUL ends each"},
    {"user", 'u', .text = &given.user, .value_name = "UID[:GID]", .help = "run as that user"},
    {"additional-gids", 'g', .list = &given.groups, .value_name = "GID", .help = "add a group"},
    {"cap", 'c', .list = &given.capabilities, .value_name = "CAP", .help = "add a capability"},
    {"no-new-privs", .on = &given.no_new_privs, .help = "set no_new_privs"},
    {"process-label", .text = &given.label, .value_name = "LABEL", .help = "its SELinux label"},
    {"apparmor", .text = &given.apparmor, .value_name = "PROFILE", .help = "its AppArmor profile"},
    {"cgroup", .list = &options.cgroups, .value_name = "[CONTROLLERS:]PATH",
     .help = "run in an existing cgroup below the container's"},
    {"ignore-paused", .on = &options.ignore_paused, .help = "wait for a paused container"},
    {0},
};

static int parse_id(const char *flag, const char *text, uint32_t *id)
{
    uint64_t number;

    if (text_to_uint(text, OCI_ID_MAX, &number) < 0)
        return error_wrap("--%s", flag);
    *id = (uint32_t)number;
    return 0;
}

static int set_user(struct oci_user *user)
{
    char *gid = text_empty(given.user) ? NULL : arena_strdup(given.user);
    const char *uid = strsep(&gid, ":");

    if ((uid && parse_id("user", uid, &user->uid) < 0) ||
        (gid && parse_id("user", gid, &user->gid) < 0))
        return -1;
    FOR_EACH(group, given.groups) {
        uint32_t id;

        if (parse_id("additional-gids", *group, &id) < 0)
            return -1;
        LIST_APPEND(user->additional_gids, id);
    }
    return 0;
}

/* As in Docker, -e wins over a file, wherever it stands. */
static int set_variables(string_list *env)
{
    FOR_EACH(path, given.env_files)
        if (variables_add_file(env, *path) < 0)
            return error_wrap("--env-file");
    if (given.environ_file && variables_add_environ(env, given.environ_file) < 0)
        return error_wrap("--environ");
    FOR_EACH(variable, given.env)
        if (variables_add(env, *variable) < 0)
            return error_wrap("--env");
    return 0;
}

static void add_capabilities(struct oci_process *process)
{
    struct oci_capabilities sets = {0};

    if (process->capabilities)
        sets = *process->capabilities;
    FOR_EACH(name, given.capabilities) {
        LIST_APPEND(sets.bounding, *name);
        LIST_APPEND(sets.effective, *name);
        LIST_APPEND(sets.permitted, *name);
        /* Never made inheritable here (CVE-2022-29162), and only then can it be ambient. */
        if (text_listed(sets.inheritable, *name))
            LIST_APPEND(sets.ambient, *name);
    }
    process->capabilities = arena_copy(&sets, sizeof(sets));
}

/* The container's own process, changed by the flags. */
static int process_from_flags(const struct oci_config *config, string_list command,
                              struct oci_process *process)
{
    if (command.count == 0)
        return error_new("exec args cannot be empty: give a command, or --process");
    /* A deep copy, since the config must stay as it is. */
    *process = (struct oci_process){.cwd = "/"};
    if (config->process &&
        schema_decode(&oci_process_schema, schema_encode(&oci_process_schema, config->process),
                      process) < 0)
        return -1;
    process->args = command;
    process->terminal = given.tty;
    process->console_size = NULL;
    process->no_new_privileges |= given.no_new_privs;
    process->cwd = text_empty(given.cwd) ? process->cwd : path_under(process->cwd, given.cwd);
    process->selinux_label = given.label ?: process->selinux_label;
    process->apparmor_profile = given.apparmor ?: process->apparmor_profile;
    add_capabilities(process);
    return set_variables(&process->env) < 0 || set_user(&process->user) < 0
               ? -1
               : oci_process_validate(process);
}

static int process_from_file(const char *path, struct oci_process *process)
{
    const struct json *document = json_read(AT_FDCWD, path, false);

    *process = (struct oci_process){0};
    if (!document)
        return -1;
    if (schema_decode(&oci_process_schema, document, process) < 0 ||
        oci_process_validate(process) < 0)
        return error_wrap("%s", path);
    return 0;
}

static int check_flags(const struct container *container, const struct oci_process *process)
{
    const char *flag = given.background ? "--background" : json_result_wanted ? "--json" : NULL;

    if (given.files.input && !given.background)
        return error_new("--input needs --background: use the shell's < instead");
    if (flag && (given.detach || process->terminal))
        return error_new("%s takes the command's streams itself: drop %s", flag,
                         given.detach ? "--detach" : "--tty");
    if (flag && !container->state.supervisor.pid && container_status(container) != STATUS_CREATING)
        return error_new(NEEDS_SUPERVISOR("%s"), flag);
    return 0;
}

static int run_in_background(struct container *container, struct oci_process *process)
{
    int stdio[] = {-1, -1, -1};
    struct launched launched;

    options.launch.detach = true;
    options.launch.reader = READER_LOG;
    if (detached_open(&given.files, stdio) < 0 || stdio_swap(stdio) < 0)
        return -1;
    log_divert_warnings(stdio[STDERR_FILENO]);
    int result = container_exec(container, process, &options, &launched);
    log_divert_warnings(-1);
    if (stdio_swap(stdio) < 0 || result < 0)
        return -1;
    json_result_print_id(container->id, options.id);
    if (stdout_flush() == 0)
        return 0;

    /* Without the id, the caller could not end the command. */
    struct error cause = error_save();
    supervisor_ask((struct supervisor_address){container->dir, launched.supervisor.id},
                   CONTROL(CONTROL_KILL), NULL);
    error_restore(&cause);
    return -1;
}

static int execute(struct container *container, struct oci_process *process)
{
    struct launched launched;

    options.id = record_new_exec_id();
    if (given.id_file &&
        file_replace(AT_FDCWD, given.id_file, options.id, strlen(options.id), 0644) < 0)
        return error_wrap("--id-file");
    if (given.background)
        return run_in_background(container, process);
    if (json_result_begin(&options.launch) < 0 ||
        (!given.detach && foreground_prepare(process, false) < 0) ||
        container_exec(container, process, &options, &launched) < 0)
        return -1;
    return given.detach ? 0
                        : json_result_end(container, options.id, foreground_wait(&launched, -1));
}

static int run(const struct runtime *runtime, string_list arguments)
{
    size_t skipped = arguments.count > 1 && text_equal(arguments.items[1], "--") ? 2 : 1;
    string_list command = {arguments.items + skipped, arguments.count - skipped, 0};
    struct container container;
    struct oci_process process;

    if (launch_flags_read(given.detach, &options.launch) < 0 ||
        persist_wake(runtime, arguments.items[0], &options.notice) < 0 ||
        container_open(runtime, arguments.items[0], LOCK_SHARED, &container) < 0 ||
        container_load_config(&container) < 0 ||
        (given.process ? process_from_file(given.process, &process)
                       : process_from_flags(&container.config, command, &process)) < 0 ||
        check_flags(&container, &process) < 0)
        return error_wrap("exec failed");

    int exit_code = execute(&container, &process);
    if (exit_code >= 0)
        return exit_code;
    /* Engines, which detach, and level off get runc's 255. */
    if (!given.detach && container.state.supervisor.pid)
        command_failure_code = program_failure_code();
    return error_wrap("exec failed");
}

const struct command command_exec = {
    .name = "exec",
    .usage = "ID [COMMAND [ARGUMENT...]]",
    .summary = "run another command in a container",
    .flags = flags,
    .shared_flags = &create_flags[CREATE_ONLY_FLAGS],
    .min_arguments = 1,
    .max_arguments = ANY_NUMBER,
    .wraps_command = true,
    .sealed = true,
    .failure_code = 255,
    .run = run,
};
