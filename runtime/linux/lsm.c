#include "linux/lsm.h"

#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "linux/host.h"

static bool has_apparmor(void)
{
    const char *enabled = file_read(AT_FDCWD, "/sys/module/apparmor/parameters/enabled", 16, NULL);

    return enabled && *enabled == 'Y';
}

bool lsm_has_selinux(void)
{
    return access("/sys/fs/selinux/enforce", F_OK) == 0;
}

static bool is_unconfined(const struct oci_process *process)
{
    return text_equal(process->apparmor_profile, "unconfined");
}

int lsm_check(struct oci_process *process, bool lenient)
{
    if (!text_empty(process->apparmor_profile) && !is_unconfined(process) && !has_apparmor()) {
        if (!lenient)
            return error_new("process.apparmorProfile: this host doesn't run AppArmor: remove it");
        log_warning(
            "process.apparmorProfile: this host doesn't run AppArmor, so \"%s\" is not applied",
            process->apparmor_profile);
        process->apparmor_profile = NULL;
    }
    if (!text_empty(process->selinux_label) && !lsm_has_selinux())
        return error_new("process.selinuxLabel: this host doesn't run SELinux: remove it");
    return 0;
}

static int label_apparmor(int proc, const struct oci_process *process)
{
    const char *order = arena_printf("exec %s", process->apparmor_profile);

    if (host_write_proc(proc, "thread-self/attr/apparmor/exec", order) == 0)
        return 0;
    /* Without AppArmor, everything is unconfined already. */
    if (is_unconfined(process) && (error_number() == ENOENT || error_number() == EINVAL))
        return 0;
    if (error_number() == ENOENT)
        return error_new("process.apparmorProfile: \"%s\" is not loaded: load it with "
                         "apparmor_parser",
                         process->apparmor_profile);
    return error_wrap("process.apparmorProfile");
}

static int label_selinux(int proc, const char *attribute, const struct oci_process *process)
{
    if (!text_empty(process->selinux_label) &&
        host_write_proc(proc, attribute, process->selinux_label) < 0)
        return error_wrap("process.selinuxLabel");
    return 0;
}

int lsm_label_exec(int proc, const struct oci_process *process)
{
    if (!text_empty(process->apparmor_profile) && label_apparmor(proc, process) < 0)
        return -1;
    return label_selinux(proc, "thread-self/attr/exec", process);
}

int lsm_label_keys(int proc, const struct oci_process *process)
{
    return label_selinux(proc, "thread-self/attr/keycreate", process);
}

int lsm_label_file(const char *path, const char *label)
{
    if (label && setxattr(path, "security.selinux", label, strlen(label) + 1, 0) < 0 &&
        errno != EOPNOTSUPP)
        return error_errno("linux.mountLabel");
    return 0;
}

const char *lsm_label_mount(const char *data, const char *label)
{
    if (!label || text_after(data, "context=") || strstr(data, ",context="))
        return data;
    /* Quoted, since a label's categories hold commas. */
    return arena_printf("%s%scontext=\"%s\"", data, *data ? "," : "", label);
}
