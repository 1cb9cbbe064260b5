#include "template/host_root.h"

#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "template/template.h"

/* What is shown is listed, since no list could name all that is secret. */
static const char shown[] =
    "/{usr,bin,sbin,lib,lib32,lib64,libx32,"
    "etc/{alternatives,fonts,java-*,ld.so.cache,localtime,magic,mime.types,os-release,perl,"
    "protocols,python3*,services,terminfo,ssl/certs,ssl/openssl.cnf,pki/ca-trust,pki/tls/certs,"
    "crypto-policies}}";

static int write_file(int root, const char *path, const char *text)
{
    return file_replace(root, path, text, strlen(text), 0644);
}

static int write_etc(int root, const struct oci_config *config)
{
    const struct oci_user *user = &config->process->user;
    /* Names are looked up only with `allow` or `network=engine`, and then as the host would. */
    const char *resolver = file_read(AT_FDCWD, "/etc/resolv.conf", 1 << 16, NULL) ?: "";
    const struct pair files[] = {
        {"etc/passwd",
         arena_printf("root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n%s",
                      user->uid ? arena_printf("user:x:%u:%u::/tmp:/bin/sh\n", user->uid, user->gid)
                                : "")},
        {"etc/group", arena_printf("root:x:0:\ntty:x:5:\nnogroup:x:65534:\n%s",
                                   user->gid ? arena_printf("user:x:%u:\n", user->gid) : "")},
        {"etc/hosts", arena_printf("127.0.0.1 localhost %s\n::1 localhost\n", config->hostname)},
        {"etc/nsswitch.conf", "hosts: files dns\n"},
        {"etc/resolv.conf", resolver},
    };

    FOR_EACH_IN_ARRAY(file, files)
        if (write_file(root, file->key, file->value) < 0)
            return -1;
    return 0;
}

/* A link into /usr, as /bin mostly is, stays a link. */
static int show(int root, const char *path, struct oci_config *config)
{
    char target[PATH_MAX] = "";

    if (access(path, F_OK) < 0)
        return 0;
    if (readlink(path, target, sizeof(target) - 1) > 0 && text_after(target, "usr/"))
        return symlinkat(target, root, path + 1) < 0 ? error_errno("link %s", path) : 0;
    /* Without the mounts below it, which `ro` would not reach, unless they are locked to it. */
    template_add_mount(config, arena_strdup(path), "bind", arena_strdup(path),
                       geteuid() == 0 ? "bind ro nosuid nodev" : "rbind ro nosuid nodev");
    return 0;
}

static int make_shared(int root, const char *path)
{
    return mkdirat(root, path, 0700) < 0 ? -1 : fchmodat(root, path, S_ISVTX | ACCESSPERMS, 0);
}

static int fill(int root, struct oci_config *config)
{
    glob_t found;
    int result = 0;

    if (mkdirat(root, "etc", 0755) < 0 || mkdirat(root, "root", 0755) < 0 ||
        mkdirat(root, "var", 0755) < 0 || make_shared(root, "tmp") < 0 ||
        make_shared(root, "var/tmp") < 0)
        return error_errno("make the sandbox's root");
    if (glob(shown, GLOB_BRACE, NULL, &found) != 0)
        return error_new("this host has no /usr to show: use --rootfs");
    for (size_t i = 0; i < found.gl_pathc && result == 0; i++)
        result = show(root, found.gl_pathv[i], config);
    globfree(&found);
    return result < 0 ? -1 : write_etc(root, config);
}

int host_root_frame(int folder, const struct try_options *options, const struct account *account,
                    struct oci_config *config)
{
    mode_t mask = umask(022);
    OWNED_FD int root = dir_make(folder, config->root.path, 0755);
    int result = root < 0 ? -1 : fill(root, config);

    (void)account;
    umask(mask);
    /* A workspace that is itself at or below /workspace keeps its real path. */
    if (result == 0 && options->workspace && !path_within(options->workspace, TEMPLATE_WORKSPACE) &&
        symlinkat(options->workspace, root, &TEMPLATE_WORKSPACE[1]) < 0)
        return error_errno("link " TEMPLATE_WORKSPACE);
    return result;
}
