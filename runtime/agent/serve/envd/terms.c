#include "agent/serve/envd/terms.h"

#include <sys/param.h>
#include <unistd.h>

#include "agent/invocation.h"
#include "agent/serve/control.h"
#include "agent/serve/envd/message.h"
#include "agent/serve/life.h"
#include "agent/serve/settings.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

/* The user of E2B's own templates, whom programs name even where they mean the default. */
#define USUAL_USER "user"

int64_t terms_timeout(int64_t asked)
{
    const int64_t most_for_key = SECOND * 3600 * 8760;

    return MIN(asked ?: INT64_MAX, MIN(serve_settings.command_time, most_for_key));
}

/* The fields of GUEST_USER. */
static int look_up(const struct lease *lease, const char *name, string_list *fields)
{
    struct guest_link link;
    struct envelope message = {0};

    if (guest_start(&link, lease->sandbox, (struct sandbox_command){.args = WORDS("user", name)}) <
            0 ||
        guest_next(&link, &message) < 0)
        return -1;
    guest_close(&link);
    *fields = envelope_fields(&message);
    if (message.kind != GUEST_USER || (fields->count != USER_UID && fields->count != USER_FIELDS))
        return error_new("the sandbox gave a malformed user");
    return 0;
}

/* Where the operator's flags made the sandbox a user's, that user bounds what it may do to the
 * host's folders. */
static bool operator_chose_user(void)
{
    return flag_value(invocation.try_flags, "user") ||
           flag_value(invocation.try_flags, "workspace") || flag_value(invocation.try_flags, "rw");
}

static int become(string_list fields, const char *name, struct sandbox_command *command)
{
    const char **field = fields.items;

    if (fields.count < USER_FIELDS)
        return text_equal(name, USUAL_USER)
                   ? 0
                   : error_as(ENOKEY, "the sandbox has no user \"%s\"", text_printable(name));
    if (text_equal(field[USER_UID], field[USER_OWN_UID]))
        return 0;
    /* Without root a sandbox has one id, which owns all in it, as root would. */
    if (geteuid() != 0)
        return text_equal(field[USER_UID], "0") || text_equal(name, USUAL_USER)
                   ? 0
                   : error_as(EPERM, "a sandbox made without root has one user: leave out \"%s\"",
                              text_printable(name));
    /* The workload can forge any field, so the rule doesn't depend on them. */
    if (operator_chose_user())
        return error_as(EPERM,
                        "the server's --user, --workspace or --rw fixes the sandbox's user: leave "
                        "out \"%s\"",
                        text_printable(name));
    command->user = arena_printf("%s:%s", field[USER_UID], field[USER_GID]);
    command->cwd = field[USER_HOME];
    command->env = env_with(command->env, "HOME", field[USER_HOME]);
    command->env = env_with(command->env, "USER", field[USER_NAME]);
    command->env = env_with(command->env, "LOGNAME", field[USER_NAME]);
    return 0;
}

int terms_apply(const struct lease *lease, const char *user, const char *cwd,
                struct sandbox_command *command)
{
    string_list fields = {0};

    if (!cwd)
        cwd = "";

    bool in_home = text_equal(cwd, "~") || text_after(cwd, "~/");
    if ((!text_empty(user) || in_home) && look_up(lease, user ?: "", &fields) < 0)
        return -1;
    if (!text_empty(user) && become(fields, user, command) < 0)
        return -1;
    if (in_home)
        command->cwd = arena_printf("%s%s", command->cwd ?: fields.items[USER_OWN_HOME], cwd + 1);
    else if (*cwd)
        command->cwd =
            cwd[0] == '/' || !command->cwd ? cwd : arena_printf("%s/%s", command->cwd, cwd);
    return 0;
}

const char *terms_default_cwd(const struct lease *lease)
{
    string_list fields;

    return look_up(lease, "", &fields) < 0 ? NULL : fields.items[USER_CWD];
}

int terms_start_guest(struct guest_link *link, const struct lease *lease, const char *user,
                      string_list args)
{
    struct sandbox_command command = {.args = args, .timeout = terms_timeout(0)};

    return terms_apply(lease, user, NULL, &command) < 0
               ? -1
               : guest_start(link, lease->sandbox, command);
}

bool terms_sandbox_ended(const struct lease *lease)
{
    struct error cause = error_save();
    struct lease now = *lease;
    bool ended = control_claim(lease->id, &now) < 0 || life_is_paused(&now);

    lease_unlock(&now);
    error_restore(&cause);
    return ended;
}

int terms_folder(const struct lease *lease, const char *name)
{
    /* Not dir_make, which would bring back the folder of a lease that has ended. */
    const char *path = arena_printf("%s/%s", lease->folder, name);
    int folder = mkdir(path, 0700) < 0 && errno != EEXIST
                     ? -1
                     : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return folder < 0 ? error_errno("make %s", path) : folder;
}
