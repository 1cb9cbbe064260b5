/* agentsbx-rootless: a path for the AppArmor profile to attach to. It executes the runtime that was
 * installed with it, and nothing else, which then keeps the profile. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "linux/userns_profile.h"

int main(int argc, char **argv)
{
    char path[PATH_MAX + sizeof(USERNS_WAY_BACK)] = "";
    char *slash = readlink("/proc/self/exe", path, PATH_MAX) > 0 ? strrchr(path, '/') : NULL;

    if (slash && argc > 0) {
        memcpy(slash, USERNS_WAY_BACK, sizeof(USERNS_WAY_BACK));
        execv(path, argv);
    }
    perror("agentsbx-rootless: execute agentsbx");
    return 1;
}
