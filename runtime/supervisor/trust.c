#include "supervisor/trust.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/safepath.h"
#include "base/text.h"
#include "policy/credentials.h"

/* Debian and Alpine, Fedora, SUSE, and the rest. */
static const char *const system_bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/var/lib/ca-certificates/ca-bundle.pem", "/etc/ssl/cert.pem"};

/* Opening a device or a FIFO has effects, and reading a file of /proc may never end. */
static int open_if_regular(int found)
{
    struct stat status;

    if (found < 0 || fstat(found, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return -1;
    return open(fd_path(found, NULL), O_RDONLY | O_CLOEXEC);
}

/* By the config, since the root is not assembled yet, and under another isolation never is. */
static int open_in_sandbox(const struct oci_config *config, const char *path)
{
    const char *source = config->root.path, *rest = path = path_clean(path);

    FOR_EACH(mount, config->mounts) {
        const char *destination = path_clean(mount->destination);

        if (oci_mount_is_bind(mount) && mount->source && path_within(path, destination)) {
            source = mount->source;
            rest = text_after(path, destination);
        }
    }

    OWNED_FD int top = open(source, O_PATH | O_CLOEXEC);
    OWNED_FD int found = top >= 0 && *rest ? safepath_open(top, rest, O_PATH) : fd_take(&top);
    return open_if_regular(found);
}

static int open_hosts_roots(void)
{
    const char *named = getenv("SSL_CERT_FILE");
    int fd = -1;

    if (named && *named)
        return (fd = open(named, O_RDONLY | O_CLOEXEC)) < 0 ? error_errno("SSL_CERT_FILE %s", named)
                                                            : fd;
    FOR_EACH_IN_ARRAY(path, system_bundles)
        fd = fd < 0 ? open(*path, O_RDONLY | O_CLOEXEC) : fd;
    return fd < 0 ? error_new("this host has no certificates to verify servers by: install "
                              "ca-certificates")
                  : fd;
}

/* Most of the variables replace a client's roots, which in a slim image are built into it. The
 * host's then stand in for those. */
static int open_roots(const struct supervisor_job *job, struct proxy_settings *settings)
{
    int system = -1, own;

    if (!job->first_in_network) {
        own = openat(job->state_dir, TRUST_FOLDER "/" TRUST_ADOPTED, O_RDONLY | O_CLOEXEC);
        if (own < 0)
            return error_errno("open the first container's authority");
        LIST_APPEND(settings->roots, own);
    }
    FOR_EACH(path, job->plan->own_roots)
        if ((own = open_in_sandbox(job->config, path_under(job->process->cwd, *path))) >= 0)
            LIST_APPEND(settings->roots, own);
    FOR_EACH_IN_ARRAY(path, system_bundles)
        system = system < 0 ? open_in_sandbox(job->config, *path) : system;
    if (system < 0 && (system = open_hosts_roots()) < 0)
        return -1;
    LIST_APPEND(settings->roots, system);
    return 0;
}

static int create(const struct supervisor_job *job, const char *name, int *fd)
{
    *fd = openat(job->state_dir, path_under(TRUST_FOLDER, name),
                 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    return *fd < 0 || fchmod(*fd, 0644) < 0 ? error_errno("make %s", name) : 0;
}

int trust_open(const struct supervisor_job *job, struct proxy_settings *settings)
{
    settings->authority = settings->bundle = settings->keystore = -1;
    settings->host_roots = open_hosts_roots();
    if (settings->host_roots < 0 || open_roots(job, settings) < 0 ||
        create(job, TRUST_AUTHORITY, &settings->authority) < 0 ||
        create(job, TRUST_BUNDLE, &settings->bundle) < 0)
        return -1;
    return create(job, TRUST_KEYSTORE, &settings->keystore);
}

void trust_close(struct proxy_settings *settings)
{
    fd_close(&settings->host_roots);
    FOR_EACH(fd, settings->roots)
        fd_close(fd);
    fd_close(&settings->authority);
    fd_close(&settings->bundle);
    fd_close(&settings->keystore);
}
