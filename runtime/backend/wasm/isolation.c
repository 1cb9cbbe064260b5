/* WebAssembly. engine/launcher/wasm/ starts its wazero.
 *
 * wazero follows ".." and links out of the folder that it serves, so a module can read all of the
 * engine's root. That root therefore holds only wazero, its libc and the launcher. */
#include "backend/isolation.h"

#include <limits.h>
#include <link.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/wasm/module.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/safepath.h"
#include "base/text.h"
#include "policy/ingress.h"
#include "policy/units.h"

/* An idle wazero takes 10 MiB. A module counts as one of `pids`, and has Go's threads. */
#define ENGINE_MEMORY (16 * MIB)
enum { ENGINE_TASKS = 16, TASKS_PER_PID = 8 };

/* WASI can open no connection, so a list would promise what no module gets. */
static const struct support_entry keys[] = {{"allow", SUPPORT_NONE, "none"},
                                            {"allow-private", SUPPORT_NONE, "none"},
                                            {"credentials", SUPPORT_NONE, "none"},
                                            {0}};

static const struct support_entry commands[] = {{"cell", SUPPORT_NONE, NULL},
                                                {"checkpoint", SUPPORT_NONE, NULL},
                                                {"restore", SUPPORT_NONE, NULL},
                                                {0}};

/* A distribution's wazero needs the loader and libc, which are where ours are. */
static int add_library(struct dl_phdr_info *library, size_t size, void *context)
{
    struct engine_needs *needs = context;
    const char *path = library->dlpi_name, *name = basename(path);

    (void)size;
    if (*path == '/' && (text_after(name, "ld-") || text_after(name, "libc.so")))
        LIST_APPEND(needs->files, (struct pair){path, path});
    return 0;
}

static void add_real_path(string_list *paths, const char *path)
{
    char real[PATH_MAX];

    if (path && realpath(path, real))
        LIST_APPEND(*paths, arena_strdup(real));
}

/* A module that could write /proc/self/mem would run native code. */
static int refuse_procfs(const struct oci_config *config)
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    string_list shown = {0};
    int result = 0;

    if (!table)
        return error_errno("read /proc/self/mounts");
    add_real_path(&shown, config->root.path);
    FOR_EACH(mount, config->mounts)
        if (oci_mount_is_bind(mount))
            add_real_path(&shown, mount->source);
    for (const struct mntent *entry; (entry = getmntent(table));)
        FOR_EACH(path, shown)
            if (text_equal(entry->mnt_type, "proc") &&
                (path_within(entry->mnt_dir, *path) || path_within(*path, entry->mnt_dir)))
                result = error_new("isolation=wasm cannot show %s, since %s is a procfs: a "
                                   "module could rewrite its engine there, so leave that out",
                                   *path, entry->mnt_dir);
    endmntent(table);
    return result;
}

static const char *ingress_ports(const struct policy *policy)
{
    string_list ports = {0};
    struct ingress_rule rule;

    FOR_EACH(entry, policy->ingress)
        if (ingress_parse(*entry, &rule) && !text_listed(ports, arena_printf("%u", rule.port)))
            LIST_APPEND(ports, arena_printf("%u", rule.port));
    return text_join(ports, ",");
}

static int plan(const struct engine_request *request, struct engine_needs *needs)
{
    const char *wazero = isolation_find_program(request, "wazero", "wazero", "wazero 1.2 or later");

    if (!wazero || refuse_procfs(request->config) < 0)
        return -1;
    *needs = (struct engine_needs){
        .extra_memory = ENGINE_MEMORY, .extra_tasks = ENGINE_TASKS, .tasks_per_pid = TASKS_PER_PID};
    LIST_APPEND(needs->files, (struct pair){"/wazero", wazero});
    dl_iterate_phdr(add_library, needs);
    LIST_APPEND(needs->settings, (struct pair){"ports", ingress_ports(request->policy)});
    return 0;
}

/* A module whose _start is fd_write(1, iovec at 0, 1, count at 8). */
static const char sample[] =
    "\0asm\1\0\0\0"
    "\1\14\2\140\4\177\177\177\177\1\177\140\0\0"                  /* types */
    "\2\43\1\26wasi_snapshot_preview1\10fd_write\0\0"              /* the import */
    "\3\2\1\1"                                                     /* the function */
    "\5\3\1\0\1"                                                   /* a page of memory */
    "\7\23\2\6memory\2\0\6_start\0\1"                              /* exports */
    "\12\17\1\15\0\101\1\101\0\101\1\101\10\20\0\32\13"            /* code */
    "\13\34\1\0\101\0\13\26\14\0\0\0\12\0\0\0\0\0\0\0sandboxed\n"; /* data */

const struct isolation wasm_isolation = {
    .name = "wasm",
    .keys = keys,
    .commands = commands,
    .settings = (const char *const[]){"wazero", NULL},
    .bare_root = true,
    .plan = plan,
    .find_program = module_find,
    .sample = sample,
    .sample_size = sizeof(sample) - 1,
};
