#include "linux/terminal.h"

#include <linux/magic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <termios.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/safepath.h"

static bool is_on(int fd, long filesystem)
{
    struct statfs system;

    return fstatfs(fd, &system) == 0 && system.f_type == filesystem;
}

/* Checked before it is opened: the container may have put any file there (CVE-2025-52565). */
static int open_master(int proc, int root)
{
    OWNED_FD int handle = safepath_open(root, "/dev/pts/ptmx", O_PATH);
    struct stat status;

    if (handle < 0 || !is_on(handle, DEVPTS_SUPER_MAGIC) || fstat(handle, &status) < 0 ||
        !S_ISCHR(status.st_mode) || status.st_rdev != makedev(5, 2))
        return error_new("a terminal needs a devpts mount at /dev/pts: add one to mounts");

    int master = openat(proc, arena_printf("self/fd/%d", handle), O_RDWR | O_NOCTTY | O_CLOEXEC);
    return master < 0 ? error_errno("open /dev/pts/ptmx") : master;
}

int terminal_open(int proc, int root, const struct oci_process *process, struct terminal *terminal)
{
    OWNED_FD int master = open_master(proc, root);

    if (master < 0)
        return -1;
    OWNED_FD int slave =
        unlockpt(master) < 0 ? -1 : ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (slave < 0)
        return error_errno("open the terminal");
    if (process->console_size) {
        struct winsize size = {.ws_row = (uint16_t)process->console_size->height,
                               .ws_col = (uint16_t)process->console_size->width};

        if (ioctl(master, TIOCSWINSZ, &size) < 0)
            return error_errno("process.consoleSize");
    }
    if (fchown(slave, process->user.uid, (gid_t)-1) < 0)
        return error_errno("give the terminal to user %u", process->user.uid);
    *terminal = (struct terminal){fd_take(&master), fd_take(&slave)};
    return 0;
}

int terminal_suit_caller(int master)
{
    struct termios mode;

    if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
        return 0;
    if (tcgetattr(master, &mode) < 0)
        return error_errno("read the terminal's mode");
    mode.c_oflag &= ~(tcflag_t)ONLCR;
    return tcsetattr(master, TCSANOW, &mode) < 0 ? error_errno("set the terminal's mode") : 0;
}

int terminal_adopt(const struct terminal *terminal)
{
    if (ioctl(terminal->slave, TIOCSCTTY, 0) < 0)
        return error_errno("take the terminal");
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (dup2(terminal->slave, fd) < 0)
            return error_errno("attach the terminal");
    return 0;
}

void stdio_give_pipe(int fd, uint32_t uid)
{
    /* Only nameless pipes: files, FIFOs and /dev/null are the host's. A pipe that isn't ours to
     * give still works through its descriptor. */
    if (is_on(fd, PIPEFS_MAGIC) && fchown(fd, uid, (gid_t)-1) < 0)
        return;
}
