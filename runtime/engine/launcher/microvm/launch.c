/* The microVM's launcher starts three children, and the sandbox ends if any of them does:
 *
 *   launcher -- sockets -- transport -- serial port -- qemu -- vhost-user -- virtiofsd
 */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/text.h"
#include "engine/launcher/launcher.h"
#include "engine/launcher/microvm/parts.h"

#define SHARE_SOCKET ENGINE_RUN "/virtiofs"

enum { LOG_SIZE = 16 << 10 };
enum part { QEMU, VIRTIOFSD, TRANSPORT, PARTS };

struct microvm {
    struct guest_engine engine;
    int logs[PARTS];
    int sessions; /* where the transport takes them */
};

/* The guest writes to one through its console, so they cannot grow. */
static int make_logs(struct microvm *microvm)
{
    FOR_EACH_IN_ARRAY(log, microvm->logs) {
        *log = memfd_create("log", MFD_CLOEXEC | MFD_ALLOW_SEALING);
        if (*log < 0 || ftruncate(*log, LOG_SIZE) < 0 ||
            fcntl(*log, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SEAL) < 0)
            return error_errno("make the engine's log");
    }
    return 0;
}

/* A panic follows the agent's own complaint, and lines of no use follow the panic. */
static const char *last_words(void *context, size_t part)
{
    static const char *const telling[] = {MICROVM_FAILURE, "Kernel panic"};
    char *text = arena_alloc(LOG_SIZE + 1);

    if (pread(((const struct microvm *)context)->logs[part], text, LOG_SIZE, 0) < 0)
        return NULL;
    FOR_EACH_IN_ARRAY(words, telling) {
        const char *found = strstr(text, *words);

        if (found)
            return text_split(found, "\r\n").items[0];
    }

    string_list lines = text_split(text, "\r\n");
    return lines.count ? lines.items[lines.count - 1] : NULL;
}

/* The transport's complaints, such as of a boot that never ends, stand by themselves. */
static const char *diagnose(void *context)
{
    return last_words(context, TRANSPORT);
}

static int watch(struct microvm *microvm, enum part part, const char *name, pid_t pid)
{
    microvm->engine.parts[part] = (struct engine_part){name, pid};
    return pid < 0 ? -1 : 0;
}

/* Returns qemu's end of the connection. virtiofsd takes only a socket that listens. */
static int start_virtiofsd(const struct engine_job *job, struct microvm *microvm)
{
    OWNED_FD int listener = socket_bind(AT_FDCWD, SHARE_SOCKET, SOCK_STREAM);

    if (listener < 0)
        return -1;
    if (listen(listener, 1) < 0 || fcntl(listener, F_SETFL, 0) < 0)
        return error_errno("listen at " SHARE_SOCKET);

    OWNED_FD int connection = socket_connect(AT_FDCWD, SHARE_SOCKET, SOCK_STREAM);
    unlink(SHARE_SOCKET);
    if (connection < 0 || watch(microvm, VIRTIOFSD, "virtiofsd",
                                virtiofsd_start(job, listener, microvm->logs[VIRTIOFSD])) < 0)
        return -1;
    return fd_take(&connection);
}

/* Returns qemu's end of the serial port. */
static int start_transport(const struct engine_job *job, struct microvm *microvm)
{
    int serial[2], sessions[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, serial) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sessions) < 0)
        return error_errno("make the microVM's sockets");
    OWNED_FD int port = serial[0];
    OWNED_FD int qemus_port = serial[1];
    OWNED_FD int arrivals = sessions[0];

    microvm->sessions = sessions[1];
    if (watch(microvm, TRANSPORT, "the serial port's relay",
              transport_start(job, port, arrivals, microvm->logs[TRANSPORT])) < 0)
        return -1;
    return fd_take(&qemus_port);
}

static int start_parts(const struct engine_job *job, struct microvm *microvm)
{
    OWNED_FD int serial = start_transport(job, microvm);
    OWNED_FD int share = serial < 0 ? -1 : start_virtiofsd(job, microvm);
    OWNED_FD int initramfs = share < 0 ? -1 : initramfs_make(job);

    if (initramfs < 0)
        return -1;
    return watch(
        microvm, QEMU, "qemu",
        qemu_start(job, (struct qemu_files){initramfs, share, serial}, microvm->logs[QEMU]));
}

static int attach(void *context, int stream)
{
    if (fd_send(((const struct microvm *)context)->sessions, "", 1, &stream, 1) < 0)
        return error_wrap("reach the serial port's relay");
    return 0;
}

/* virtiofsd holds one for each file that the guest remembers, and the others one a connection. */
static void allow_most_descriptors(void)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

int microvm_launch(const struct engine_job *job)
{
    static struct microvm microvm = {
        .engine = {
            .attach = attach, .last_words = last_words, .diagnose = diagnose, .context = &microvm}};

    allow_most_descriptors();
    if (make_logs(&microvm) < 0 || start_parts(job, &microvm) < 0)
        return -1;
    return launcher_serve(job, &microvm.engine);
}
