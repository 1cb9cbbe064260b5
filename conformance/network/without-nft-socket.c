/* Preloaded, it misspells the expression "socket" in each nftables batch, so that the running
 * kernel answers as one without nft_socket does. */
#include <string.h>
#include <sys/socket.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
ssize_t send(int fd, const void *bytes, size_t size, int flags)
{
    /* With its netlink header: 11 bytes long, of type NFTA_EXPR_NAME. */
    static const char name[] = "\x0b\0\x01\0socket";

    for (char *at; (at = memmem(bytes, size, name, sizeof(name)));)
        at[sizeof(name) - 2] = 'x';
    return sendto(fd, bytes, size, flags, NULL, 0);
}
