#include "linux/mount_options.h"

#include <sys/mount.h>

#include "base/error.h"
#include "base/text.h"

enum effect { SET, CLEAR, PROPAGATE, TREE_SET, TREE_CLEAR, TREE_ATIME, COPY_UP, IDMAP };

static const struct option {
    const char *name;
    enum effect effect;
    unsigned long flags;
} known[] = {
    {"async", CLEAR, MS_SYNCHRONOUS},
    {"atime", CLEAR, MS_NOATIME},
    {"bind", SET, MS_BIND},
    {"defaults", SET, 0},
    {"dev", CLEAR, MS_NODEV},
    {"diratime", CLEAR, MS_NODIRATIME},
    {"dirsync", SET, MS_DIRSYNC},
    {"exec", CLEAR, MS_NOEXEC},
    {"idmap", IDMAP, 0},
    {"iversion", SET, MS_I_VERSION},
    {"lazytime", SET, MS_LAZYTIME},
    {"loud", CLEAR, MS_SILENT},
    {"mand", SET, MS_MANDLOCK},
    {"noatime", SET, MS_NOATIME},
    {"nodev", SET, MS_NODEV},
    {"nodiratime", SET, MS_NODIRATIME},
    {"noexec", SET, MS_NOEXEC},
    {"noiversion", CLEAR, MS_I_VERSION},
    {"nolazytime", CLEAR, MS_LAZYTIME},
    {"nomand", CLEAR, MS_MANDLOCK},
    {"norelatime", CLEAR, MS_RELATIME},
    {"nostrictatime", CLEAR, MS_STRICTATIME},
    {"nosuid", SET, MS_NOSUID},
    {"nosymfollow", SET, MS_NOSYMFOLLOW},
    {"private", PROPAGATE, MS_PRIVATE},
    {"ratime", TREE_ATIME, MOUNT_ATTR_RELATIME},
    {"rbind", SET, MS_BIND | MS_REC},
    {"rdev", TREE_CLEAR, MOUNT_ATTR_NODEV},
    {"rdiratime", TREE_CLEAR, MOUNT_ATTR_NODIRATIME},
    {"relatime", SET, MS_RELATIME},
    {"remount", SET, MS_REMOUNT},
    {"rexec", TREE_CLEAR, MOUNT_ATTR_NOEXEC},
    {"ridmap", IDMAP, MS_REC},
    {"rnoatime", TREE_ATIME, MOUNT_ATTR_NOATIME},
    {"rnodev", TREE_SET, MOUNT_ATTR_NODEV},
    {"rnodiratime", TREE_SET, MOUNT_ATTR_NODIRATIME},
    {"rnoexec", TREE_SET, MOUNT_ATTR_NOEXEC},
    {"rnorelatime", TREE_ATIME, MOUNT_ATTR_RELATIME},
    {"rnostrictatime", TREE_ATIME, MOUNT_ATTR_RELATIME},
    {"rnosuid", TREE_SET, MOUNT_ATTR_NOSUID},
    {"rnosymfollow", TREE_SET, MOUNT_ATTR_NOSYMFOLLOW},
    {"ro", SET, MS_RDONLY},
    {"rprivate", PROPAGATE, MS_PRIVATE | MS_REC},
    {"rrelatime", TREE_ATIME, MOUNT_ATTR_RELATIME},
    {"rro", TREE_SET, MOUNT_ATTR_RDONLY},
    {"rrw", TREE_CLEAR, MOUNT_ATTR_RDONLY},
    {"rshared", PROPAGATE, MS_SHARED | MS_REC},
    {"rslave", PROPAGATE, MS_SLAVE | MS_REC},
    {"rstrictatime", TREE_ATIME, MOUNT_ATTR_STRICTATIME},
    {"rsuid", TREE_CLEAR, MOUNT_ATTR_NOSUID},
    {"rsymfollow", TREE_CLEAR, MOUNT_ATTR_NOSYMFOLLOW},
    {"runbindable", PROPAGATE, MS_UNBINDABLE | MS_REC},
    {"rw", CLEAR, MS_RDONLY},
    {"shared", PROPAGATE, MS_SHARED},
    {"silent", SET, MS_SILENT},
    {"slave", PROPAGATE, MS_SLAVE},
    {"strictatime", SET, MS_STRICTATIME},
    {"suid", CLEAR, MS_NOSUID},
    {"symfollow", CLEAR, MS_NOSYMFOLLOW},
    {"sync", SET, MS_SYNCHRONOUS},
    {"tmpcopyup", COPY_UP, 0},
    {"unbindable", PROPAGATE, MS_UNBINDABLE},
};

static void take(const struct option *option, struct mount_options *options)
{
    switch (option->effect) {
    case SET:
        options->set |= option->flags;
        options->cleared &= ~option->flags;
        break;
    case CLEAR:
        options->set &= ~option->flags;
        options->cleared |= option->flags;
        break;
    case PROPAGATE:
        LIST_APPEND(options->propagation, option->flags);
        break;
    case TREE_SET:
        options->tree_set |= option->flags;
        options->tree_cleared &= ~option->flags;
        break;
    case TREE_CLEAR:
        options->tree_set &= ~option->flags;
        options->tree_cleared |= option->flags;
        break;
    case TREE_ATIME:
        /* The atime modes are one field, not flags. */
        options->tree_set = (options->tree_set & ~(uint64_t)MOUNT_ATTR__ATIME) | option->flags;
        options->tree_cleared |= MOUNT_ATTR__ATIME;
        break;
    case COPY_UP:
        options->copy_up = true;
        break;
    case IDMAP:
        options->idmap = true;
        options->idmap_tree = option->flags;
        break;
    }
}

static const struct option *find_option(const char *name)
{
    FOR_EACH_IN_ARRAY(option, known)
        if (text_equal(option->name, name))
            return option;
    return NULL;
}

int mount_options_parse(const struct oci_mount *mount, struct mount_options *options)
{
    struct mount_options parsed = {.bind = oci_mount_is_bind(mount),
                                   .idmap = mount->uid_mappings.count > 0};

    FOR_EACH(name, mount->options) {
        const struct option *option = find_option(*name);

        if (option)
            take(option, &parsed);
        else
            LIST_APPEND(parsed.data, *name);
    }
    if (parsed.idmap && !parsed.bind)
        return error_new("only a bind mount can be idmapped");
    if (parsed.copy_up && (parsed.bind || !text_equal(mount->type, "tmpfs")))
        return error_new("tmpcopyup goes only with a tmpfs");
    if (!parsed.bind && text_empty(mount->type) && !(parsed.set & MS_REMOUNT))
        return error_new("type is missing: name a file system, or add the option bind");
    *options = parsed;
    return 0;
}

string_list mount_option_names(void)
{
    string_list names = {0};

    FOR_EACH_IN_ARRAY(option, known)
        LIST_APPEND(names, option->name);
    return names;
}
