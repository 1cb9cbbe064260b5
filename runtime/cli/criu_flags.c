#include "cli/criu_flags.h"

#include "base/text.h"

static struct criu_settings given;
static const char *image_path;
static string_list empty_namespaces;

const struct flag criu_flags[] = {
    {"image-path", .text = &image_path, .value_name = "DIR",
     .help = "the folder of the images (default: ./checkpoint)"},
    {"work-path", .text = &given.work, .value_name = "DIR",
     .help = "the folder for CRIU's log (default: that of the images)"},
    {"tcp-established", .on = &given.tcp_established, .help = "allow open TCP connections"},
    {"ext-unix-sk", .on = &given.external_sockets, .help = "allow Unix sockets that lead outside"},
    {"shell-job", .on = &given.shell_job, .help = "allow a session or terminal that is outside"},
    {"file-locks", .on = &given.file_locks, .help = "allow file locks"},
    {"manage-cgroups-mode", .text = &given.cgroup_mode, .value_name = "MODE",
     .help = "soft (default), full, strict or ignore"},
    {"empty-ns", .list = &empty_namespaces, .value_name = "network",
     .help = "leave the network's devices to the engine, as is always done"},
    {"auto-dedup", .on = &given.auto_dedup, .help = "drop pages from images once they are spare"},
    {"lazy-pages", .on = &given.lazy_pages,
     .help = "move memory on demand, with `criu lazy-pages`"},
    {0},
};

int criu_flags_read(struct criu_settings *settings, const char **images)
{
    FOR_EACH(name, empty_namespaces)
        if (!text_equal(*name, "network"))
            return error_new("--empty-ns: \"%s\" is not supported: only network is", *name);
    *settings = given;
    *images = text_empty(image_path) ? "checkpoint" : image_path;
    return 0;
}
