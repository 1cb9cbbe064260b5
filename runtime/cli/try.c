#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/json_result.h"
#include "cli/try_flags.h"
#include "cli/try_hints.h"
#include "container/detached.h"
#include "files/draft/draft.h"
#include "files/persist/persist.h"
#include "linux/program.h"
#include "template/image/image.h"

static struct try_options try_options;
static const char *name, *image_reference, *entrypoint;
static bool image_is_wasm, persist, detach, idle;
static struct detached_files files;

static const struct flag flags[] = {
    {"image", .text = &image_reference, .value_name = "REF",
     .help = "run in an image: NAME[:TAG], oci:DIR[:TAG] or an archive of `docker save`"},
    {"entrypoint", .text = &entrypoint, .value_name = "PROGRAM",
     .help = "with --image: in place of its Entrypoint and Cmd; \"\" for none"},
    {"draft", .on = &try_options.draft,
     .help = "keep its changes to the workspace aside, for `diff`, `apply` or `discard`"},
    {"persist", .on = &persist, .help = "keep its files on disk until `delete`; `exec` wakes it"},
    {"name", .text = &name, .value_name = "ID", .help = "its id, for `exec` and `result`"},
    {"detach", 'd', .on = &detach, .help = "print its id and leave it running, until `delete`"},
    {"idle", .on = &idle, .help = "with --detach: run no command, and wait for `exec`"},
    {"input", .text = &files.input, .value_name = "FILE",
     .help = "with --detach: a file or FIFO for its standard input (default: none)"},
    {"output", .text = &files.output, .value_name = "FILE",
     .help = "with --detach: append its output and errors here (default: keep them for `logs`)"},
    {"json", .on = &json_result_wanted, .help = "print one object: its record, output and notices"},
    {0},
};

static int read_flags(string_list arguments)
{
    if (!detach && (files.input || files.output))
        return error_new("--input and --output need --detach: use the shell's < and > instead");
    if (!image_reference && entrypoint)
        return error_new("--entrypoint needs --image: put the program after -- instead");
    if (idle && (!detach || arguments.count || entrypoint))
        return error_new("--idle starts no command: use it with --detach, and then `exec`");
    if (idle) {
        LIST_APPEND(arguments, NO_COMMAND);
        entrypoint = "";
    }
    if (!image_reference && !arguments.count)
        return error_new("there is nothing to run: use `agentsbx try [FLAGS] -- COMMAND`");
    try_options.args = arguments;
    try_options.terminal = !detach && !json_result_wanted && isatty(STDIN_FILENO) &&
                           isatty(STDOUT_FILENO) && isatty(STDERR_FILENO);
    if (try_flags_read(&try_options) < 0)
        return -1;
    if (try_options.draft && !try_options.workspace)
        return error_new("--draft needs a workspace: add --workspace DIR");
    if (!image_reference)
        try_hint_virtual_environments(&try_options);
    return 0;
}

static int use_image(const struct runtime *runtime)
{
    struct image image;

    if (try_options.rootfs)
        return error_new("--image and --rootfs each give the root: use one of them");
    if (image_get(runtime, image_reference, &image) < 0)
        return -1;
    image_is_wasm = image.config.is_wasm;
    try_options.image = true;
    try_options.rootfs = image.root;
    try_options.defaults =
        (struct try_defaults){image.config.env, image.config.user, image.config.cwd ?: "/"};
    return image_command(&image, entrypoint, try_options.args, &try_options.args);
}

static int make_bundle(const struct container *container, struct volume_request *volumes,
                       struct bundle *bundle)
{
    struct oci_config config;

    try_options.continues_draft = try_options.draft && draft_exists(container->id);
    if (template_try(&try_options, &container->runtime->policy, container->dir, &config, volumes) <
        0)
        return -1;
    const char *text = json_format(schema_encode(&oci_config_schema, &config), false);
    if (bundle_from_text(container->path, text, strlen(text), bundle) < 0)
        return -1;
    /* JSON holds only UTF-8, but the command gets its arguments and variables as they are. */
    bundle->config.process->env = config.process->env;
    bundle->config.process->args = config.process->args;
    return draft_prepare(container->id, &bundle->config, DRAFT_CONTINUE, volumes);
}

static int run_detached(struct container *container, const struct bundle *bundle,
                        struct run_options *options, int stdio[3])
{
    if (!files.output)
        options->create.launch.reader = READER_LOG;
    if (detached_run(container, bundle, options, stdio) < 0)
        return -1;
    json_result_print_id(container->id, NULL);
    if (stdout_flush() == 0)
        return 0;

    /* A caller that sees a failure would not delete the sandbox. */
    struct error cause = error_save();
    persist_delete(container->runtime, container->id, true);
    error_restore(&cause);
    return -1;
}

static int run(const struct runtime *given, string_list arguments)
{
    struct runtime *runtime = arena_copy(given, sizeof(*given));
    struct run_options options = {.ends_with_caller = true};
    struct container container;
    struct bundle bundle;
    int stdio[] = {-1, -1, -1};

    if ((!detach && json_result_begin(&options.create.launch) < 0) || read_flags(arguments) < 0 ||
        (image_reference && use_image(runtime) < 0) ||
        (detach && detached_open(&files, stdio) < 0) ||
        container_claim(runtime, name ?: arena_printf("try-%08x", arc4random()), &container) < 0)
        return -1;
    runtime->policy.secrets = try_options.secrets;
    if ((persist && persist_begin(&container, detach, &options.create) < 0) ||
        make_bundle(&container, &options.create.volumes, &bundle) < 0) {
        persist_abandon(&options.create);
        return container_discard(&container);
    }

    int exit_code =
        detach ? run_detached(&container, &bundle, &options, stdio)
               : json_result_end(&container, NULL, container_run(&container, &bundle, &options));
    if (exit_code < 0) {
        command_failure_code = program_failure_code();
        if (command_failure_code && !try_hint_module(&try_options, image_is_wasm) &&
            command_failure_code == 127)
            try_hint_program(&try_options);
        persist_abandon(&options.create);
        draft_abandon();
    } else if (try_options.draft && !name && !detach && !json_result_wanted) {
        draft_announce(container.id);
    } else if (persist && !name && !detach && !json_result_wanted) {
        fprintf(stderr, "agentsbx: the sandbox is kept as %s, until `delete`\n", container.id);
    }
    return exit_code;
}

const struct command command_try = {
    .name = "try",
    .usage = "-- COMMAND [ARGUMENT...]",
    .summary = "run a command in a sandbox, on the host's programs or in an image",
    .flags = flags,
    .shared_flags = try_flags,
    .max_arguments = ANY_NUMBER,
    .wraps_command = true,
    .refuses_repeats = true,
    .sealed = true,
    .run = run,
};
