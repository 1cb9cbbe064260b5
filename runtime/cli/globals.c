#include "cli/globals.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/log.h"
#include "base/process.h"
#include "base/safepath.h"
#include "base/text.h"

static struct {
    bool debug, systemd_cgroup, version;
    const char *log, *log_format, *root, *rootless, *records;
    struct policy_sources policy;
} given;

const struct flag global_flags[] = {
    {"profile", .text = &given.policy.profile, .value_name = "NAME",
     .help = "strict, standard, light, minimal, off, or one from the policy file"},
    {"set", .list = &given.policy.settings, .value_name = "KEY=VALUE",
     .help = "set a policy key; may be repeated"},
    {"policy", .text = &given.policy.file, .value_name = "FILE",
     .help = "the policy file (default /etc/agentsbx/policy.json)"},
    {"records", .text = &given.records, .value_name = "DIR",
     .help = "where records and the audit log go (default /var/log/agentsbx)"},
    {"root", .text = &given.root, .value_name = "DIR",
     .help = "where containers' state is kept (default /run/agentsbx)"},
    {"systemd-cgroup", .on = &given.systemd_cgroup,
     .help = "make cgroups through systemd; cgroupsPath is then slice:prefix:name"},
    {"rootless", .text = &given.rootless, .value_name = "WHEN",
     .help = "go without a cgroup where none may be made: true, false or auto"},
    {"log", .text = &given.log, .value_name = "FILE", .help = "log there, not to standard error"},
    {"log-format", .text = &given.log_format, .value_name = "FORMAT", .help = "text or json"},
    {"debug", .on = &given.debug, .help = "log more"},
    {"version", 'v', .on = &given.version, .help = "print the version"},
    {0},
};

bool globals_want_version(void)
{
    return given.version;
}

static int open_log(void)
{
    bool json = text_equal(given.log_format, "json");

    if (!json && !text_empty(given.log_format) && !text_equal(given.log_format, "text"))
        return error_new("invalid log-format \"%s\": use text or json", given.log_format);
    return log_open(text_equal(given.log, "/dev/stderr") ? NULL : given.log, json, given.debug);
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value == '/' ? value : NULL;
}

/* For a user with no session, such as under su or cron. */
static const char *private_temporary_folder(void)
{
    const char *path = arena_printf("/tmp/agentsbx-%u", geteuid());
    struct stat status;

    mkdir(path, 0700);
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid())
        return path;
    error_new("%s is not this user's folder: set XDG_RUNTIME_DIR, or use --root", path);
    return NULL;
}

static const char *default_root(bool rootless)
{
    if (rootless && variable("XDG_RUNTIME_DIR"))
        return arena_printf("%s/agentsbx", variable("XDG_RUNTIME_DIR"));
    return geteuid() == 0 ? "/run/agentsbx" : private_temporary_folder();
}

static const char *default_records(bool rootless, const char *root)
{
    if (rootless && variable("XDG_STATE_HOME"))
        return arena_printf("%s/agentsbx", variable("XDG_STATE_HOME"));
    if (rootless && variable("HOME"))
        return arena_printf("%s/.local/state/agentsbx", variable("HOME"));
    return geteuid() == 0 ? "/var/log/agentsbx" : arena_printf("%s/.@records", root);
}

/* Helpers and later commands don't share our working directory. */
static const char *absolute(const char *path)
{
    char here[PATH_MAX];

    return *path == '/' || !getcwd(here, sizeof(here)) ? path : path_under(here, path);
}

static int choose_rootless(bool rootless, bool *tolerant)
{
    bool automatic = text_empty(given.rootless) || text_equal(given.rootless, "auto");

    if (!automatic && !text_equal(given.rootless, "true") && !text_equal(given.rootless, "false"))
        return error_new("--rootless takes true, false or auto, not \"%s\"", given.rootless);
    *tolerant = automatic ? rootless : text_equal(given.rootless, "true");
    return 0;
}

int globals_apply(const char *program, struct runtime *runtime)
{
    /* Rootless Podman runs us as root of a user namespace. */
    bool rootless = geteuid() != 0 || process_in_user_namespace();

    *runtime = (struct runtime){.systemd_cgroup = given.systemd_cgroup, .policy = given.policy};
    if (open_log() < 0 || choose_rootless(rootless, &runtime->rootless) < 0)
        return -1;
    const char *root = text_empty(given.root) ? default_root(rootless) : given.root;
    if (!root)
        return -1;
    runtime->root = absolute(root);
    runtime->records = absolute(text_empty(given.records) ? default_records(rootless, runtime->root)
                                                          : given.records);
    runtime->policy.rootless = rootless;
    runtime->policy.profile = given.policy.profile ?: text_after(basename(program), "agentsbx-");
    return 0;
}
