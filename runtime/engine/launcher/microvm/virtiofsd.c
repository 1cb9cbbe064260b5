/* virtiofsd serves ENGINE_ROOTFS to the guest. The options are those that both qemu's own, up to
 * 7.2, and the separate project's understand. */
#include <linux/capability.h>

#include "base/arena.h"
#include "base/text.h"
#include "engine/launcher/microvm/parts.h"

/* virtiofsd keeps these unless it is told otherwise, and fails if it lacks one. */
static const struct word expected[] = {{"CHOWN", CAP_CHOWN},   {"DAC_OVERRIDE", CAP_DAC_OVERRIDE},
                                       {"FOWNER", CAP_FOWNER}, {"FSETID", CAP_FSETID},
                                       {"SETGID", CAP_SETGID}, {"SETUID", CAP_SETUID},
                                       {"MKNOD", CAP_MKNOD},   {"SETFCAP", CAP_SETFCAP}};

pid_t virtiofsd_start(const struct engine_job *job, int listener, int log)
{
    const char *granted = microvm_setting(job, MICROVM_FILE_CAPABILITIES);
    string_list kept = text_split(granted ?: "", ","), dropped = {0};
    /* virtiofsd needs these two to confine itself, and drops them before it reads anything of the
     * guest's. */
    struct child child = {.user = granted ? (struct oci_user){0} : job->process->user,
                          .capabilities = UINT64_C(1) << CAP_SYS_CHROOT | UINT64_C(1)
                                                                              << CAP_SETPCAP,
                          .kept = &listener,
                          .kept_count = 1};

    /* It makes a file under its owner's ids, but without the owner's further groups. The guest's
     * kernel has checked the permissions, so the host's must not refuse. */
    child.keeps_capabilities = granted != NULL;
    /* It drops its further groups, lest they be root's, and exits if it may not. Here root has
     * none, and the workload's user needs them. */
    child.keeps_groups = true;
    FOR_EACH_IN_ARRAY(capability, expected) {
        if (text_listed(kept, arena_printf("CAP_%s", capability->name)))
            child.capabilities |= UINT64_C(1) << capability->value;
        else
            LIST_APPEND(dropped, arena_printf("-%s", capability->name));
    }
    LIST_APPEND(child.arguments, MICROVM_VIRTIOFSD);
    LIST_APPEND(child.arguments, arena_printf("--fd=%d", listener));
    LIST_APPEND(child.arguments, "--thread-pool-size=0");
    LIST_APPEND(child.arguments, "--rlimit-nofile=0");
    LIST_APPEND(child.arguments, "-o");
    /* Without announce_submounts, files of two binds could share a device and an inode number. */
    LIST_APPEND(child.arguments,
                arena_printf("source=" ENGINE_ROOTFS ",sandbox=chroot,cache=auto,xattr,"
                             "announce_submounts,modcaps=%s",
                             text_join(dropped, ":")));
    return child_start(&child, log);
}
