#include "cli/snapshot_flags.h"

#include "files/snapshot/store.h"

static const char *store;
static struct snapshot_restore_options options;

const struct flag store_flags[] = {
    {"store", .text = &store, .value_name = "DIR",
     .help = "where snapshots are kept (default /var/lib/agentsbx/snapshots)"},
    {0},
};

const struct flag snapshot_restore_flags[] = {
    {"input", .text = &options.files.input, .value_name = "FILE",
     .help = "a file or FIFO for the sandbox's standard input"},
    {"output", .text = &options.files.output, .value_name = "FILE",
     .help = "append its output and errors here"},
    {"console-socket", .text = &options.launch.console_socket, .value_name = "PATH",
     .help = "a socket that gets its terminal, if it has one"},
    {"pid-file", .text = &options.launch.pid_file, .value_name = "FILE",
     .help = "write its pid here"},
    {0},
};

const char *snapshot_flags_store(void)
{
    return store_path(store);
}

int snapshot_flags_restore(const struct runtime *runtime, const char *name, const char *id,
                           typeof(snapshot_fork) *restore_with)
{
    options.store = snapshot_flags_store();
    options.name = name;
    options.id = id;
    if (!options.store)
        return -1;
    return restore_with(runtime, &options) < 0 ? snapshot_blame(name) : 0;
}

int snapshot_blame(const char *name)
{
    return error_wrap("snapshot \"%.255s\"", name);
}
