/* virtiofsd serves ENGINE_ROOTFS to the guest. Two programs have that name: qemu's own, up to 7.2,
 * and its successor, a project of its own. */
#include <linux/capability.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/launcher/microvm/parts.h"

#define BIT(capability) (UINT64_C(1) << (capability))
/* An option of the successor's alone. */
#define FILE_HANDLES "inode-file-handles"

/* virtiofsd keeps these unless it is told otherwise, and fails if it lacks one. */
static const struct word expected[] = {{"CHOWN", CAP_CHOWN},   {"DAC_OVERRIDE", CAP_DAC_OVERRIDE},
                                       {"FOWNER", CAP_FOWNER}, {"FSETID", CAP_FSETID},
                                       {"SETGID", CAP_SETGID}, {"SETUID", CAP_SETUID},
                                       {"MKNOD", CAP_MKNOD},   {"SETFCAP", CAP_SETFCAP}};

/* Each exits at an option that it doesn't know, and distributions put either at either path. */
static bool is_successor(void)
{
    OWNED_FD int file = open(MICROVM_VIRTIOFSD, O_RDONLY | O_CLOEXEC);
    size_t size = file < 0 ? 0 : (size_t)lseek(file, 0, SEEK_END);
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);

    if (bytes == MAP_FAILED)
        return false;

    bool found = memmem(bytes, size, FILE_HANDLES, strlen(FILE_HANDLES));
    munmap(bytes, size);
    return found;
}

/* Returns the value of `modcaps`. */
static const char *grant(string_list names, struct child *child)
{
    string_list dropped = {0};

    FOR_EACH_IN_ARRAY(capability, expected) {
        if (text_listed(names, arena_printf("CAP_%s", capability->name)))
            child->capabilities |= BIT(capability->value);
        else
            LIST_APPEND(dropped, arena_printf("-%s", capability->name));
    }
    return text_join(dropped, ":");
}

/* Without announced submounts, files of two binds could share a device and an inode number. File
 * handles would take CAP_DAC_READ_SEARCH, which opens any file of the host's file system. */
static const char *options(bool successor, bool chroots, const char *modcaps)
{
    if (!successor)
        return arena_printf("-o source=" ENGINE_ROOTFS
                            ",sandbox=chroot,cache=auto,xattr,announce_submounts,modcaps=%s",
                            modcaps);
    return arena_printf("--shared-dir=" ENGINE_ROOTFS " --sandbox=%s --cache=auto --xattr "
                        "--announce-submounts --modcaps=%s --" FILE_HANDLES "=never",
                        chroots ? "chroot" : "none", modcaps);
}

pid_t virtiofsd_start(const struct engine_job *job, int listener, int log)
{
    const char *granted = microvm_setting(job, MICROVM_FILE_CAPABILITIES);
    struct child child = {.user = granted ? (struct oci_user){0} : job->process->user,
                          .kept = &listener,
                          .kept_count = 1};
    const char *modcaps = grant(text_split(granted ?: "", ","), &child);
    bool successor = is_successor();
    /* The successor refuses to chroot for a user, and then stays in the engine's root. */
    bool chroots = !successor || child.user.uid == 0;

    /* It needs these two to confine itself, and drops them before it reads a byte of the guest's.
     */
    if (chroots)
        child.capabilities |= BIT(CAP_SYS_CHROOT) | BIT(CAP_SETPCAP);
    /* It makes a file under its owner's ids, but without the owner's further groups. The guest's
     * kernel has checked the permissions, so the host's must not refuse. */
    child.keeps_capabilities = granted != NULL;
    /* It drops its further groups, lest they be root's, and exits if it may not. Here root has
     * none, and the workload's user needs them. */
    child.keeps_groups = true;
    child.arguments = text_split(arena_printf(MICROVM_VIRTIOFSD
                                              " --fd=%d --thread-pool-size=0 --rlimit-nofile=0 %s",
                                              listener, options(successor, chroots, modcaps)),
                                 " ");
    return child_start(&child, log);
}
