#include "install/setup.h"

#include <stdio.h>

#include "base/error.h"
#include "base/host_program.h"
#include "base/text.h"
#include "install/host.h"
#include "install/rewrite.h"

int setup_print(const struct engine *engine, const struct registry *registry, const char *path)
{
    struct change change;

    if (engine_read(engine, registry, path, &change) < 0 || engine->plan(registry, &change) < 0)
        return -1;
    if (fputs(change.fragment, stdout) < 0 || fflush(stdout) != 0)
        return error_errno("write the configuration");
    if (!engine->file)
        fputs("With --apply, this goes to `kubectl apply`.\n", stderr);
    else
        fprintf(stderr, "With --apply, this goes into %s.\n", text_printable(change.path));
    if (engine->needs_links && !registry_is_linked(registry))
        fprintf(stderr, "It also makes each path in %s a link to %s.\n",
                text_printable(registry->link_folder), text_printable(registry->binary));
    return 0;
}

static int apply_to_cluster(const struct engine *engine, const struct change *change)
{
    const char *kubectl = host_program(engine->program);

    if (!kubectl)
        return error_new("kubectl is not in PATH: leave out --apply, and apply what is printed");
    const char *said = host_run(ARGV(kubectl, "apply", "--filename", "-"), change->after);
    if (!said)
        return error_wrap("kubectl apply");
    printf("%sFor each node where the runtime is set up: %s\n", said, engine->first_run);
    return 0;
}

static int apply_to_file(const struct engine *engine, const struct registry *registry,
                         const struct change *change)
{
    const char *backup;

    if (rewrite_config(engine, registry, change, &backup) < 0)
        return -1;
    printf("Wrote %s\n", text_printable(change->path));
    if (backup)
        printf("The old file is %s\n", text_printable(backup));
    if (engine->reload)
        printf("Now run: systemctl %s%s\n", registry->for_user ? "--user " : "", engine->reload);
    else
        puts("Nothing needs a reload.");
    printf("Then try: %s\n", engine->first_run);
    return 0;
}

int setup_apply(const struct engine *engine, const struct registry *registry, const char *path)
{
    struct change change;

    if (engine->file && registry->for_user && !engine->runs_rootless)
        return error_new("%s belongs to root: run this with sudo", engine->name);
    if (engine_read(engine, registry, path, &change) < 0 || engine->plan(registry, &change) < 0)
        return -1;
    if (!engine->file)
        return apply_to_cluster(engine, &change);
    if (!text_equal(change.before, change.after))
        return apply_to_file(engine, registry, &change);
    if (engine->needs_links && registry_link(registry) < 0)
        return -1;
    printf("%s is up to date.\n", text_printable(change.path));
    return 0;
}
