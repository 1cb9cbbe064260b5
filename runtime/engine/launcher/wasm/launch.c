/* Becomes wazero, which runs one module. The kernel's view of it is that of any workload, so its
 * exit code, signals and terminal need no agent. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "engine/launcher/launcher.h"

#define WAZERO "/wazero"

/* The variables that the loader, libc or Go's runtime would obey. An image could name a library of
 * its own in one, which is native code. */
static bool steers_engine(const char *variable)
{
    static const char *const prefixes[] = {
        "LD_",      "GLIBC_", "MALLOC_",     "GCONV_PATH=", "LOCPATH=",     "NLSPATH=",
        "GODEBUG=", "GOGC=",  "GOMAXPROCS=", "GOMEMLIMIT=", "GOTRACEBACK=",
    };

    FOR_EACH_IN_ARRAY(prefix, prefixes)
        if (text_after(variable, *prefix))
            return true;
    return false;
}

/* Another program's complaint about our flags would pass for the module's own exit. Debian's build
 * calls its version "dev", so this looks for the package behind -listen, which came with 1.2. */
static int check_engine(void)
{
    static const char package[] = "wazero/experimental/sock";
    OWNED_FD int file = open(WAZERO, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (file < 0 || fstat(file, &status) < 0)
        return error_errno("read wazero");

    const void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED || !memmem(bytes, (size_t)status.st_size, package, strlen(package)))
        return error_new("this is not wazero, or it is too old: install wazero 1.2 or later");
    return 0;
}

int wasm_launch(const struct engine_job *job)
{
    const struct oci_process *process = job->process;
    string_list args = text_split("wazero run -mount=" ENGINE_ROOTFS ":/ -env-inherit", " ");
    /* A module has one thread. This bounds Go's own, whatever the host's size. */
    string_list env = text_split("GOMAXPROCS=2", " ");
    string_list variables = env_with(process->env, "PWD", process->cwd);
    string_list ports = text_split(job->is_exec ? "" : string_map_get(job->settings, "ports"), ",");

    if (!job->is_exec && check_engine() < 0)
        return -1;
    /* wazero copies a module's memory to grow it, and Go would free the old copies too late. */
    if (job->memory != UINT64_MAX)
        LIST_APPEND(env, arena_printf("GOMEMLIMIT=%" PRIu64, job->memory / 2));
    /* Other variables stay off the command line, which every user of the host can read. */
    FOR_EACH(variable, variables)
        if (steers_engine(*variable))
            LIST_APPEND(args, arena_printf("-env=%s", *variable));
        else
            LIST_APPEND(env, *variable);
    /* WASI cannot make a socket, but a module can accept on those that it is given. */
    FOR_EACH(port, ports)
        LIST_APPEND(args, arena_printf("-listen=0.0.0.0:%s", *port));
    LIST_APPEND(args, arena_printf(ENGINE_ROOTFS "%s", job->program));
    /* wazero drops one "--" that other arguments follow. */
    if (process->args.count > 1)
        LIST_APPEND(args, "--");
    for (size_t i = 1; i < process->args.count; i++)
        LIST_APPEND(args, process->args.items[i]);
    process_reset_signals();
    execve(WAZERO, (char *const *)args.items, (char *const *)env.items);
    return error_errno("execute wazero");
}
