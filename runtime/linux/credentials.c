#include "linux/credentials.h"

#include <ctype.h>
#include <grp.h>
#include <linux/keyctl.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"

#define BIT(capability) (UINT64_C(1) << (capability))

/* Everything for whoever holds it, and for its user: view, read, link and search. */
#define KEYRING_PERMISSIONS 0x3f1b0000

string_list capability_names(void)
{
    string_list names = {0};

    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++) {
        char *lower = cap_to_name(capability), *name = arena_strdup(lower ?: "");

        cap_free(lower);
        for (char *letter = name; *letter; letter++)
            *letter = (char)toupper(*letter);
        if (text_after(name, "CAP_"))
            LIST_APPEND(names, name);
    }
    return names;
}

static int own_permitted(uint64_t *permitted)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct data[2] = {0};

    if (capget(&header, data) < 0)
        return error_errno("read the runtime's capabilities");
    *permitted = (uint64_t)data[1].permitted << 32 | data[0].permitted;
    return 0;
}

static uint64_t to_bits(string_list names, uint64_t available, string_list *left_out)
{
    uint64_t bits = 0;

    FOR_EACH(name, names) {
        cap_value_t capability;

        /* libcap would also take a number. */
        if (text_after(*name, "CAP_") && cap_from_name(*name, &capability) == 0 &&
            capability < cap_max_bits() && available & BIT(capability))
            bits |= BIT(capability);
        else if (!text_listed(*left_out, *name))
            LIST_APPEND(*left_out, *name);
    }
    return bits;
}

int capabilities_plan(const struct oci_capabilities *given, bool own_users,
                      struct capability_sets *planned)
{
    const struct oci_capabilities *wanted = given ?: &(struct oci_capabilities){0};
    uint64_t available = UINT64_MAX;
    struct capability_sets sets = {0};
    string_list left_out = {0};

    if (!own_users && own_permitted(&available) < 0)
        return -1;
    sets.bounding = to_bits(wanted->bounding, available, &left_out);
    sets.permitted = to_bits(wanted->permitted, available, &left_out);
    /* The kernel's own rules on which sets hold which. */
    sets.effective = to_bits(wanted->effective, sets.permitted, &left_out);
    sets.inheritable = to_bits(wanted->inheritable, sets.bounding, &left_out);
    sets.ambient = to_bits(wanted->ambient, sets.permitted & sets.inheritable, &left_out);
    if (left_out.count)
        log_warning("process.capabilities: left out as unknown or not grantable: %s",
                    text_join(left_out, ", "));
    *planned = sets;
    return 0;
}

static int drop_bounding(uint64_t kept)
{
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
        if (!(kept & BIT(capability)) && prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) < 0)
            return error_errno("drop capability %d", capability);
    return 0;
}

/* Remembered, since a sandbox's root may have no /proc to ask. */
static bool entered_user_namespace;

static int set_ids(const struct oci_user *user)
{
    /* A rootless namespace that maps one group forbids the call, and has no other group to set. */
    if (setgroups(user->additional_gids.count, user->additional_gids.items) < 0) {
        bool needed = errno != EPERM || !(entered_user_namespace || process_in_user_namespace());

        FOR_EACH(gid, user->additional_gids)
            needed |= *gid != user->gid;
        if (needed)
            return error_errno("process.user.additionalGids");
    }
    if (setresgid(user->gid, user->gid, user->gid) < 0)
        return error_errno("process.user.gid %u (is it mapped?)", user->gid);
    if (setresuid(user->uid, user->uid, user->uid) < 0)
        return error_errno("process.user.uid %u (is it mapped?)", user->uid);
    return 0;
}

static int set_capabilities(const struct capability_sets *sets)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct data[2];

    for (unsigned half = 0; half < 2; half++)
        data[half] = (struct __user_cap_data_struct){
            .effective = (uint32_t)(sets->effective >> 32 * half),
            .permitted = (uint32_t)(sets->permitted >> 32 * half),
            .inheritable = (uint32_t)(sets->inheritable >> 32 * half),
        };
    if (capset(&header, data) < 0 || prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) < 0)
        return error_errno("set capabilities");
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
        if (sets->ambient & BIT(capability) &&
            prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) < 0)
            return error_errno("raise ambient capability %d", capability);
    return 0;
}

/* A change of ids sets this to what fs.suid_dumpable says. */
static int stay_undumpable(void)
{
    return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 ? error_errno("become non-dumpable") : 0;
}

int credentials_keep_only(uint64_t capabilities)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct data[2];

    if (capget(&header, data) < 0)
        return error_errno("read capabilities");
    capabilities &= (uint64_t)data[1].permitted << 32 | data[0].permitted;
    return set_capabilities(
        &(struct capability_sets){.effective = capabilities, .permitted = capabilities});
}

int credentials_apply(const struct oci_user *user, const struct capability_sets *sets)
{
    if (drop_bounding(sets->bounding) < 0)
        return -1;
    if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0)
        return error_errno("keep capabilities");
    return set_ids(user) < 0 || stay_undumpable() < 0 ? -1 : set_capabilities(sets);
}

int credentials_become_root(void)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();

    entered_user_namespace = true;
    /* A namespace that maps only its owner's ids has no root. The capabilities are ours anyway. */
    if ((setresgid(0, 0, 0) < 0 && (errno != EINVAL || setresgid(gid, gid, gid) < 0)) ||
        (setresuid(0, 0, 0) < 0 && (errno != EINVAL || setresuid(uid, uid, uid) < 0)))
        return error_errno("become root of the user namespace (is id 0 mapped?)");
    return stay_undumpable();
}

int keyring_join(const char *id)
{
    long keyring = syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, arena_printf("_ses.%s", id));

    if (keyring < 0 && errno == ENOSYS)
        return 0;
    /* An exec finds it by name, which needs the right to search. */
    if (keyring < 0 || syscall(SYS_keyctl, KEYCTL_SETPERM, keyring, KEYRING_PERMISSIONS) < 0)
        return error_errno("make a session keyring (or use --no-new-keyring)");
    return 0;
}
