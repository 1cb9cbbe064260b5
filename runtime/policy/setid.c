#include "policy/setid.h"

#include "base/safepath.h"
#include "base/text.h"

void setid_plan(const struct policy *policy, const struct host_facts *facts,
                const struct oci_config *config, struct plan *plan)
{
    bool has_folder = false;

    /* A privileged container may keep images of its own in a bind. */
    if (!facts->made_by_try && policy->privileges == PRIVILEGES_ENGINE)
        return;
    FOR_EACH(bind, facts->binds) {
        const char *destination = path_clean(path_under("/", bind->mount->destination));

        /* Podman and containerd bind a nosuid tmpfs of their own there. */
        if (!bind->holds_files || oci_mount_is_readonly(bind->mount) ||
            (!facts->made_by_try && bind->nosuid && text_equal(destination, "/dev/shm")))
            continue;
        LIST_APPEND(plan->host_binds, destination);
        has_folder |= bind->folder;
    }
    if (!plan->host_binds.count)
        return;
    /* A process can have only one seccomp listener. */
    bool may_listen = !config->linux.seccomp || !oci_seccomp_notifies(config->linux.seccomp);
    plan->setid = facts->made_by_try         ? SETID_PREVENTED
                  : has_folder && may_listen ? SETID_WATCHED
                                             : SETID_SWEPT;
}
