#include "engine/credentials.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"

enum { CAPABILITY_BITS = 64 };

static int set_ids(const struct oci_user *user)
{
    if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0 ||
        setgroups(user->additional_gids.count, user->additional_gids.items) < 0 ||
        setresgid(user->gid, user->gid, user->gid) < 0 ||
        setresuid(user->uid, user->uid, user->uid) < 0)
        return error_errno("become user %u", user->uid);
    return 0;
}

int engine_become(const struct oci_user *user, const struct job_capabilities *sets)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];

    for (int bit = 0; bit < CAPABILITY_BITS; bit++)
        if (!(sets->bounding >> bit & 1) && prctl(PR_CAPBSET_DROP, bit, 0, 0, 0) < 0 &&
            errno != EINVAL)
            return error_errno("drop capability %d", bit);
    if (user && set_ids(user) < 0)
        return -1;
    if (syscall(SYS_capget, &header, data) < 0)
        return error_errno("read capabilities");
    for (unsigned half = 0; half < ARRAY_SIZE(data); half++) {
        uint32_t held = data[half].permitted;

        data[half].effective = held & (uint32_t)(sets->effective >> 32 * half);
        data[half].permitted = held & (uint32_t)(sets->permitted >> 32 * half);
        data[half].inheritable = held & (uint32_t)(sets->inheritable >> 32 * half);
    }
    if (syscall(SYS_capset, &header, data) < 0)
        return error_errno("set capabilities");
    /* gVisor has no ambient set, so a user other than root gets none of these there. */
    for (int bit = 0; bit < CAPABILITY_BITS; bit++)
        if (sets->ambient >> bit & 1)
            prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, bit, 0, 0);
    return 0;
}
