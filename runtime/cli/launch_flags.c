#include "cli/launch_flags.h"

#include "base/text.h"
#include "linux/activation.h"

enum { PRESERVE_LIMIT = 1 << 20 };

static struct create_options given;
static const char *bundle_path, *preserve_fds;

const struct flag create_flags[] = {
    {"bundle", 'b', .text = &bundle_path, .value_name = "DIR",
     .help = "the folder with config.json (default: this one)"},
    {"no-pivot", .on = &given.no_pivot, .help = "don't use pivot_root, as on a ramdisk"},
    {"no-new-keyring", .on = &given.no_new_keyring, .help = "keep the caller's session keyring"},
    [CREATE_ONLY_FLAGS] = {"console-socket", .text = &given.launch.console_socket,
                           .value_name = "FILE",
                           .help = "send the terminal's master to this socket"},
    {"pidfd-socket", .text = &given.launch.pidfd_socket, .value_name = "FILE",
     .help = "send a pidfd of the process to this socket"},
    {"pid-file", .text = &given.launch.pid_file, .value_name = "FILE",
     .help = "write the process's pid there"},
    {"preserve-fds", .text = &preserve_fds, .value_name = "N",
     .help = "pass on N more descriptors, after stdio and $LISTEN_FDS"},
    {0},
};

int launch_flags_read(bool detach, struct launch_options *options)
{
    uint64_t preserved = 0;

    if (preserve_fds && text_to_uint(preserve_fds, PRESERVE_LIMIT, &preserved) < 0)
        return error_wrap("--preserve-fds");
    *options = given.launch;
    options->extra_fds = (int)preserved;
    options->detach = detach;
    return 0;
}

int create_flags_read(bool detach, struct create_options *options, struct bundle *bundle)
{
    *options = given;
    if (launch_flags_read(detach, &options->launch) < 0)
        return -1;
    options->launch.extra_fds += activation_count();
    return bundle_read(bundle_path, bundle);
}
