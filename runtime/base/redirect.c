#include "base/redirect.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

int stdio_swap(int stdio[3])
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        OWNED_FD int other = stdio[fd] < 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : stdio[fd];

        stdio[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        if (other < 0 || stdio[fd] < 0 || dup2(other, fd) < 0)
            return error_errno("redirect descriptor %d", fd);
    }
    return 0;
}
