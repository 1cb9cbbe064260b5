#include "linux/userns_profile.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"

#define PROFILE "agentsbx-rootless"
#define PROGRAM_FOLDER "/libexec/agentsbx"
/* Set for the second start, which has no profile either if none is loaded. */
#define SECOND_START "_AGENTSBX_ROOTLESS"

static const char *read_short(const char *path)
{
    return file_read(AT_FDCWD, path, PATH_MAX, NULL) ?: "";
}

bool userns_is_restricted(void)
{
    return geteuid() != 0 &&
           *read_short("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == '1' &&
           !text_after(read_short("/proc/self/attr/apparmor/current"), PROFILE " ");
}

/* NULL unless we are PREFIX/bin/agentsbx, and the program is there too. */
static const char *installed_prefix(void)
{
    char self[PATH_MAX] = "";

    if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0 ||
        !text_ends_with(self, "/bin/agentsbx"))
        return NULL;
    const char *prefix = arena_copy(self, strlen(self) - strlen("/bin/agentsbx"));
    return access(arena_printf("%s" PROGRAM_FOLDER "/" PROFILE, prefix), X_OK) == 0 ? prefix : NULL;
}

void userns_take_profile(char **argv)
{
    const char *prefix =
        !getenv(SECOND_START) && userns_is_restricted() ? installed_prefix() : NULL;

    if (prefix && setenv(SECOND_START, "1", 1) == 0)
        execv(arena_printf("%s" PROGRAM_FOLDER "/" PROFILE, prefix), argv);
    unsetenv(SECOND_START);
}

void userns_explain_error(void)
{
    struct error cause = error_save();
    bool likely = (cause.number == EPERM || cause.number == EACCES) && userns_is_restricted();

    error_restore(&cause);
    if (likely)
        error_new("%s; " USERNS_RESTRICTED ": `agentsbx doctor` gives the fix", cause.message);
}

const char *userns_restriction_fix(void)
{
    const char *prefix = installed_prefix();

    if (!prefix)
        return "install agentsbx and its AppArmor profile (see install.md), or run as root";
    return arena_printf("run `sudo ln -sf %s/share/agentsbx/apparmor/" PROFILE " /etc/apparmor.d/ "
                        "&& sudo apparmor_parser -r /etc/apparmor.d/" PROFILE "`",
                        prefix);
}
