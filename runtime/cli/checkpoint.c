#include <stdint.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/criu_flags.h"
#include "container/lifecycle.h"

static struct checkpoint_options options;
static const char *status_fd;

static const struct flag flags[] = {
    {"leave-running", .on = &options.leave_running, .help = "let it run on afterwards"},
    {"pre-dump", .on = &options.pre_dump, .help = "save only its memory, and let it run on"},
    {"parent-path", .text = &options.parent, .value_name = "DIR",
     .help = "an earlier pre-dump to build on, relative to --image-path"},
    {"tcp-skip-in-flight", .on = &options.skip_in_flight,
     .help = "drop TCP connections that are not yet accepted"},
    {"link-remap", .on = &options.link_remap,
     .help = "allow links to open files that were unlinked"},
    {"page-server", .text = &options.page_server, .value_name = "ADDRESS:PORT",
     .help = "send memory there, or with --lazy-pages serve it there"},
    {"status-fd", .text = &status_fd, .value_name = "N",
     .help = "write a NUL to this descriptor once lazy pages are ready"},
    {0},
};

static int read_status_fd(void)
{
    int64_t *fd = &options.status_fd.value;

    if (!status_fd)
        return 0;
    if (text_to_int(status_fd, -1, INT32_MAX, fd) < 0)
        return error_wrap("--status-fd");
    options.status_fd.set = *fd >= 0;
    if (*fd >= 0 && fcntl((int)*fd, F_GETFD) != 0)
        return error_new("--status-fd: descriptor %s is not open", status_fd);
    return 0;
}

static int run(const struct runtime *runtime, string_list arguments)
{
    bool lives_on = options.leave_running || options.pre_dump;
    struct container container;
    const char *images;

    if (criu_flags_read(&options.settings, &images) < 0 || read_status_fd() < 0 ||
        container_open(runtime, arguments.items[0], LOCK_EXCLUSIVE, &container) < 0 ||
        container_load_config(&container) < 0 || checkpoint_check_container(&container) < 0)
        return -1;
    if (!lives_on && text_equal(container.state.bundle, container.path))
        return error_new("%s has no bundle that would outlive it: use `agentsbx snapshot`",
                         container.id);
    options.images = dir_make(AT_FDCWD, images, 0700);
    if (options.images < 0)
        return error_wrap("--image-path");
    if (checkpoint_save(&container, &options) < 0)
        return -1;
    return lives_on ? 0 : container_destroy(&container);
}

const struct command command_checkpoint = {
    .name = "checkpoint",
    .usage = "ID",
    .summary = "save a container's processes with CRIU, and delete it",
    .flags = flags,
    .shared_flags = criu_flags,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
