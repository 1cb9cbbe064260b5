#include "template/image/sandbox.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "template/image/tool.h"
#include "template/template.h"

#define TOOL "/tool"
#define POLICY "policy.json"
#define RECORDS "records"
#define RESULT "result.json"
#define SOURCE_LINK "source"

enum { MAP_FILE_LIMIT = 1 << 16, SMALLEST_DISK = 64 << 10 };

/* Every id that we have, as itself. A map of all ids would look like the host's to umoci, which
 * would then insist on device nodes, so the last one is left out. */
static oci_id_map identity_map(const char *path)
{
    string_list numbers = text_split(file_read(AT_FDCWD, path, MAP_FILE_LIMIT, NULL) ?: "", " \n");
    oci_id_map map = {0};
    uint64_t first, count;

    for (size_t at = 0; at + 2 < numbers.count; at += 3)
        if (text_to_uint(numbers.items[at], UINT32_MAX, &first) == 0 &&
            text_to_uint(numbers.items[at + 2], UINT32_MAX, &count) == 0)
            LIST_APPEND(map, (struct oci_id_mapping){(uint32_t)first, (uint32_t)first,
                                                     (uint32_t)MIN(count, UINT32_MAX - 1)});
    return map;
}

bool sandbox_has_one_user(void)
{
    oci_id_map uids = identity_map("/proc/self/uid_map");

    return geteuid() != 0 || (uids.count == 1 && uids.items[0].size == 1);
}

static void show(struct oci_config *config, const char *destination, const char *source)
{
    template_add_mount(config, destination, "bind", source, "rbind rro ro nosuid nodev");
}

static struct oci_config make_config(const struct sandbox_job *job, const char *tool)
{
    static const char *const programs[] = {"/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache"};
    string_list needed =
        text_split("CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_FSETID CAP_SETFCAP", " ");
    struct oci_config config = template_default(true);
    struct oci_process *process = config.process;

    config.root = (typeof(config.root)){.path = SANDBOX_ROOT};
    config.linux.rootfs_propagation = MS_PRIVATE | MS_REC;
    if (geteuid() == 0) {
        config.linux.uid_mappings = identity_map("/proc/self/uid_map");
        config.linux.gid_mappings = identity_map("/proc/self/gid_map");
    }
    config.mounts = (typeof(config.mounts)){0};
    template_add_mount(&config, "/proc", "proc", "proc", "nosuid noexec nodev");
    template_add_mount(&config, "/dev", "tmpfs", "tmpfs", "nosuid mode=755 size=64k");
    FOR_EACH_IN_ARRAY(path, programs)
        if (access(*path, F_OK) == 0)
            show(&config, *path, *path);
    show(&config, TOOL, tool);
    if (job->source)
        show(&config, SANDBOX_SOURCE, SOURCE_LINK);

    process->terminal = false;
    *process->capabilities =
        (struct oci_capabilities){.bounding = needed, .effective = needed, .permitted = needed};
    process->args = text_split("/bin/sh -c", " ");
    LIST_APPEND(process->args, job->script);
    LIST_APPEND(process->args, TOOL);
    LIST_APPEND(process->args, job->argument ?: "");
    return config;
}

static int write_text(int folder, const char *name, const char *text)
{
    return file_replace(folder, name, text, strlen(text), 0600);
}

static int write_bundle(const struct staging *staging, const struct sandbox_job *job)
{
    const char *tool = tool_find(job->tool);

    if (!tool)
        return -1;
    /* Through a link, since JSON cannot hold a path that is not UTF-8. An earlier job may have made
     * it. */
    if (job->source && symlinkat(job->source, staging->folder, SOURCE_LINK) < 0 && errno != EEXIST)
        return error_errno("write to %s", staging->path);

    struct oci_config config = make_config(job, tool);
    if (write_text(staging->folder, POLICY, "{}") < 0)
        return -1;
    return write_text(staging->folder, "config.json",
                      json_format(schema_encode(&oci_config_schema, &config), false));
}

/* A command line of our own, whose records stay in the staging folder. */
static string_list own_command(const struct staging *staging, const char *words)
{
    const struct runtime *runtime = staging->runtime;
    string_list argv = text_split("/proc/self/exe --profile=standard", " ");
    string_list rest = text_split(words, " ");

    LIST_APPEND(argv, arena_printf("--root=%s", runtime->root));
    LIST_APPEND(argv, arena_printf("--records=%s/" RECORDS, staging->path));
    LIST_APPEND(argv, arena_printf("--policy=%s/" POLICY, staging->path));
    LIST_APPEND(argv, runtime->rootless ? "--rootless=true" : "--rootless=false");
    if (runtime->systemd_cgroup)
        LIST_APPEND(argv, "--systemd-cgroup");
    FOR_EACH(word, rest)
        LIST_APPEND(argv, *word);
    return argv;
}

static bool ran_out_of_disk(const struct staging *staging)
{
    OWNED_FD int file = openat(staging->folder, RESULT, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    const struct tool tool = {own_command(staging, arena_printf("result %s", staging->sandbox)),
                              .output = file};

    if (file < 0 || tool_run(&tool) < 0)
        return false;

    const struct json *reason = json_get(json_read(staging->folder, RESULT, false), "reason");
    return reason && text_equal(reason->text, "disk");
}

int sandbox_run(const struct staging *staging, const struct sandbox_job *job)
{
    struct tool tool = {
        own_command(staging, arena_printf("--set=disk=%" PRIu64 " --set=timeout=6h "
                                          "--set=on-overflow=truncate --set=redact=none run",
                                          MAX(job->limit, SMALLEST_DISK))),
        -1, job->watch, job->context};

    LIST_APPEND(tool.argv, arena_printf("--bundle=%s", staging->path));
    LIST_APPEND(tool.argv, staging->sandbox);
    if (write_bundle(staging, job) < 0)
        return -1;
    if (tool_run(&tool) == 0)
        return 0;

    struct error cause = error_save();
    if (ran_out_of_disk(staging))
        return error_renumber(EDQUOT);
    error_restore(&cause);
    return -1;
}
