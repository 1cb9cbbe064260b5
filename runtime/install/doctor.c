#include "install/doctor.h"

#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "backend/isolation.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/host_program.h"
#include "base/text.h"
#include "cgroup/cgroup.h"
#include "gateway/nftables.h"
#include "install/engine.h"
#include "install/host.h"
#include "linux/host.h"
#include "linux/userns_profile.h"

/* An engine that hangs, as qemu does on a KVM that cannot boot a guest, is stopped at this. */
#define ISOLATION_TIME "timeout=1m"

enum verdict { PASSED, NOTED, FAILED };

struct finding {
    enum verdict verdict;
    const char *detail;
    const char *fix;
};

static struct finding passed(const char *detail)
{
    return (struct finding){PASSED, detail, NULL};
}

static struct finding noted(const char *detail, const char *fix)
{
    return (struct finding){NOTED, arena_strdup(detail), fix};
}

static struct finding failed(const char *detail, const char *fix)
{
    return (struct finding){FAILED, arena_strdup(detail), fix};
}

static struct finding check_kernel(const struct runtime *runtime)
{
    static const char *const namespaces[] = {"mnt", "pid", "net", "ipc", "uts", "cgroup"};
    struct utsname system;

    (void)runtime;
    uname(&system);
    const char *release = arena_printf("Linux %s", system.release);
    if (host_check_release(system.release) < 0)
        return failed(release, "boot Linux " KERNEL_OLDEST " or later");
    FOR_EACH_IN_ARRAY(name, namespaces)
        if (access(arena_printf("/proc/self/ns/%s", *name), F_OK) < 0)
            return failed(arena_printf("%s has no %s namespaces", release, *name),
                          "mount /proc, or boot a kernel that has them");
    return passed(release);
}

static int plan_cgroup(bool systemd, bool rootless, struct cgroup *cgroup)
{
    const struct cgroup_request request = {
        .id = arena_printf("doctor-%d", getpid()), .systemd = systemd, .rootless = rootless};

    return cgroup_plan(&request, cgroup);
}

/* A rootless engine asks the user's systemd wherever it can, since a login's own cgroup is root's.
 */
static bool engines_use_user_manager(const struct runtime *runtime)
{
    struct cgroup cgroup;

    return runtime->rootless && plan_cgroup(true, true, &cgroup) == 0 && cgroup.user_bus;
}

static struct finding check_cgroups(const struct runtime *runtime)
{
    static const char *const controllers[] = {"memory", "cpu", "pids"};
    string_list missing = {0};
    struct cgroup cgroup;

    if (plan_cgroup(runtime->systemd_cgroup, runtime->rootless, &cgroup) < 0)
        return failed(error_message(), "mount the cgroup file systems under /sys/fs/cgroup");
    FOR_EACH_IN_ARRAY(name, controllers)
        if (!cgroup_has_controller(&cgroup, *name))
            LIST_APPEND(missing, *name);
    if (missing.count == 0)
        return passed(arena_printf("v%d, with memory, cpu and pids%s",
                                   cgroup.layout == CGROUP_V2 ? 2 : 1,
                                   cgroup.unit ? ", through systemd" : ""));
    const char *detail = arena_printf("no controller for %s", text_join(missing, ", "));
    if (runtime->rootless)
        return noted(arena_printf("%s, so those limits %s", detail,
                                  missing.count == ARRAY_SIZE(controllers) ? "go unenforced"
                                                                           : "are refused"),
                     "use cgroup v2, and set Delegate=cpu memory pids for user@.service");
    return failed(detail, "mount them, and take cgroup_disable= off the kernel's command line");
}

static struct finding check_seccomp(const struct runtime *runtime)
{
    /* From this level on, a filter can kill a whole process. */
    enum { NEEDED_API_LEVEL = 3 };
    const struct scmp_version *version = seccomp_version();

    (void)runtime;
    if (seccomp_api_get() < NEEDED_API_LEVEL)
        return failed("system calls cannot be filtered",
                      "boot a kernel with CONFIG_SECCOMP_FILTER, and allow seccomp(2) around us");
    return passed(
        arena_printf("libseccomp %u.%u.%u", version->major, version->minor, version->micro));
}

/* Runs `try` with those words, under the caller's flags and one more setting, which may be NULL. */
static int try_words(const struct runtime *runtime, const char *setting, const char *const *words)
{
    const char *const flags[][2] = {
        {"--root", runtime->root},
        {"--records", runtime->records},
        {"--policy", runtime->policy.file},
        {"--profile", runtime->policy.profile},
    };
    string_list argv = {0};

    LIST_APPEND(argv, "/proc/self/exe");
    FOR_EACH_IN_ARRAY(flag, flags)
        if ((*flag)[1])
            LIST_APPEND(argv, arena_printf("%s=%s", (*flag)[0], (*flag)[1]));
    FOR_EACH(given, runtime->policy.settings)
        LIST_APPEND(argv, arena_printf("--set=%s", *given));
    if (setting)
        LIST_APPEND(argv, arena_printf("--set=%s", setting));
    if (runtime->systemd_cgroup)
        LIST_APPEND(argv, "--systemd-cgroup");
    LIST_APPEND(argv, "try");
    for (const char *const *word = words; *word; word++)
        LIST_APPEND(argv, *word);

    const char *output = host_run(argv.items, NULL);
    if (!output)
        return -1;
    return text_equal(output, "sandboxed\n") ? 0 : error_new("its output did not arrive");
}

static int try_sandbox(const struct runtime *runtime, const char *setting)
{
    const struct oci_config config = {.process = &(struct oci_process){.cwd = "/"}};
    struct runtime native = *runtime;
    struct policy policy;

    /* No echo runs under wasm, which check_isolation tries with a module. */
    if (policy_resolve(&runtime->policy, &config, &policy) == 0 &&
        policy.isolation == ISOLATION_WASM)
        native.policy.settings = env_with(runtime->policy.settings, "isolation", "container");
    return try_words(&native, setting, ARGV("--", "echo", "sandboxed"));
}

static int try_sample(const struct runtime *runtime, const struct isolation *isolation)
{
    char path[] = "/tmp/agentsbx-doctor.XXXXXX";
    OWNED_FD int file = mkostemp(path, O_CLOEXEC);

    if (file < 0)
        return error_errno("write %s", path);

    int result =
        fchmod(file, 0644) < 0 || fd_write_all(file, isolation->sample, isolation->sample_size) < 0
            ? error_errno("write %s", path)
            : try_words(runtime, ISOLATION_TIME, ARGV("--ro", path, "--", path));
    unlink(path);
    return result;
}

static struct finding check_isolation(const struct runtime *callers,
                                      const struct isolation *isolation)
{
    struct runtime runtime = *callers;

    runtime.policy.profile = isolation->name;
    runtime.policy.settings = (string_list){0};
    if (isolation_check_host(&runtime.policy, isolation) < 0)
        return error_number() == ENOENT ? noted(arena_printf("optional: %s", error_message()), NULL)
                                        : failed(error_message(), "correct the policy file");
    if ((isolation->sample ? try_sample(&runtime, isolation)
                           : try_sandbox(&runtime, ISOLATION_TIME)) < 0)
        return failed(error_message(), "mend that, or remove its engine and run `setup` again");
    return passed(arena_printf("ran a command under isolation=%s", isolation->name));
}

static struct finding check_sandbox(const struct runtime *runtime)
{
    if (try_sandbox(runtime, NULL) == 0)
        return passed("ran a command and relayed its output");

    const char *cause = arena_strdup(error_message());
    if (userns_is_restricted())
        return failed(USERNS_RESTRICTED, userns_restriction_fix());
    return failed(cause, runtime->rootless
                             ? "mend any failure above; then allow user namespaces, or run as root"
                             : "mend any failure above; then see `agentsbx --debug try -- true`");
}

/* The gateway sets its rules at the start; the command connects to nothing. */
static struct finding check_nftables(const struct runtime *runtime)
{
    if (try_sandbox(runtime, "allow=example.org") < 0)
        return failed(error_message(), "install libnftnl and c-ares, and run "
                                       "`modprobe -a " NFTABLES_MODULES "`");
    return passed("ran a sandbox with `allow`");
}

static struct finding check_redaction(const struct runtime *runtime)
{
    if (try_sandbox(runtime, "redact=tokens") < 0)
        return failed(error_message(), "install libpcre2-8");
    return passed("ran a sandbox with `redact=tokens`");
}

static struct finding check_criu(const struct runtime *runtime)
{
    const char *criu = host_program("criu");

    if (!criu)
        return noted("not installed; optional", "install criu, for checkpoint and restore");
    if (runtime->rootless)
        return noted("needs root; optional", "checkpoint and restore as root");
    if (!host_run(ARGV(criu, "check"), NULL))
        return noted("`criu check` fails; optional",
                     "install a criu that supports this kernel, for checkpoint and restore");
    return passed("`criu check` passes");
}

static struct finding check_images(const struct runtime *runtime)
{
    static const char *const tools[] = {"skopeo", "umoci"};
    const char *namespaces = file_read(AT_FDCWD, "/proc/sys/user/max_user_namespaces", 64, NULL);
    string_list versions = {0};

    (void)runtime;
    FOR_EACH_IN_ARRAY(name, tools) {
        const char *tool = host_program(*name);
        const char *version = tool ? host_run(ARGV(tool, "--version"), NULL) : NULL;

        if (!version)
            return noted(
                arena_printf("%s %s; optional", *name, tool ? "does not run" : "is not installed"),
                "install skopeo and umoci, to pull images");
        LIST_APPEND(versions, text_trim(version));
    }
    if (!namespaces || text_equal(namespaces, "0\n"))
        return noted("user namespaces are off, and unpacking needs one; optional",
                     "raise the sysctl user.max_user_namespaces, to pull images");
    return passed(text_join(versions, ", "));
}

static struct finding check_policy(const struct runtime *runtime)
{
    string_list profiles = {0};

    if (policy_profiles(&runtime->policy, &profiles) < 0)
        return failed(error_message(), "correct the file; no sandbox starts until then");
    return passed(profiles.count ? arena_printf("profiles: %s", text_join(profiles, ", "))
                                 : "the built-in levels only");
}

static struct finding check_engine(const struct engine *engine, const struct registry *registry)
{
    const char *fix =
        arena_printf("run `%sagentsbx setup %s --apply`",
                     registry->for_user && !engine->runs_rootless ? "sudo " : "", engine->name);
    struct change change;

    if (engine_read(engine, registry, NULL, &change) < 0)
        return noted(error_message(), "run this as a user who can read that file");
    if (!change.before || !strstr(change.before, "agentsbx"))
        return noted("installed, but not set up", fix);
    if (engine->plan(registry, &change) < 0)
        return failed(error_message(), "correct the engine's file");
    if (!text_equal(change.before, change.after) ||
        (engine->needs_links && !registry_is_linked(registry)))
        return failed(arena_printf("%s lacks a profile or leads to another binary", change.path),
                      fix);
    return passed(arena_printf("%zu runtimes in %s", registry->runtimes.count, change.path));
}

static bool report(const char *name, struct finding finding)
{
    static const char *const words[] = {[PASSED] = "ok", [NOTED] = "note", [FAILED] = "FAIL"};

    printf("%-5s %-11s %s\n", words[finding.verdict], name, text_printable(finding.detail));
    if (finding.fix)
        printf("%-17s fix: %s\n", "", finding.fix);
    fflush(stdout);
    return finding.verdict != FAILED;
}

/* A cluster's own settings are not on this machine, so only engines with a file are looked at. */
static bool examine_engines(const struct runtime *runtime)
{
    struct registry registry;
    bool healthy = true, found = false;

    if (registry_gather(&runtime->policy, &registry) < 0)
        return report("engines", noted("not checked", "mend the failure above"));
    for (const struct engine *const *engine = engines; *engine; engine++)
        if ((*engine)->file && host_program((*engine)->program)) {
            found = true;
            healthy &= report((*engine)->name, check_engine(*engine, &registry));
        }
    if (!found)
        report("engines", noted("none is installed", "install Docker, Podman or containerd"));
    return healthy;
}

static bool examine(const struct runtime *runtime)
{
    static const struct check {
        const char *name;
        struct finding (*run)(const struct runtime *runtime);
        bool needs_sandbox; /* it would only repeat an earlier failure */
    } checks[] = {
        {"kernel", check_kernel, false},      {"cgroups", check_cgroups, false},
        {"seccomp", check_seccomp, false},    {"policy", check_policy, false},
        {"sandbox", check_sandbox, false},    {"nftables", check_nftables, true},
        {"redaction", check_redaction, true}, {"images", check_images, false},
        {"criu", check_criu, false},
    };
    bool healthy = true, sandbox_runs = false;

    FOR_EACH_IN_ARRAY(check, checks) {
        bool fine = report(check->name, check->needs_sandbox && !sandbox_runs
                                            ? noted("not checked, since no sandbox runs", NULL)
                                            : check->run(runtime));

        sandbox_runs |= check->run == check_sandbox && fine;
        healthy &= fine;
    }
    for (uint64_t word = ISOLATION_GVISOR; word <= ISOLATION_WASM && sandbox_runs; word++)
        if (isolation_of(word))
            healthy &=
                report(isolation_of(word)->name, check_isolation(runtime, isolation_of(word)));
    return examine_engines(runtime) && healthy;
}

bool doctor_examine(const struct runtime *runtime)
{
    struct runtime as_an_engine = *runtime;

    as_an_engine.systemd_cgroup |= engines_use_user_manager(runtime);
    return examine(&as_an_engine);
}
