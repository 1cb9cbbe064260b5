#include "agent/serve/key.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

#define KEY_PREFIX "e2b_"
#define DIGITS "0123456789abcdef"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { KEY_DIGITS = 40, FEWEST_KEY_DIGITS = 32, KEY_FILE_LIMIT = 4096 };

char *secret_make(size_t digits)
{
    char *secret = arena_alloc(digits + 1);

    arc4random_buf(secret, digits);
    for (size_t i = 0; i < digits; i++)
        secret[i] = DIGITS[secret[i] & 15];
    return secret;
}

bool secret_matches(const char *secret, const char *given)
{
    volatile unsigned char difference = 0;
    size_t size = strlen(secret);

    if (!given || strlen(given) != size)
        return false;
    for (size_t i = 0; i < size; i++)
        difference |= (unsigned char)(secret[i] ^ given[i]);
    return !difference;
}

int key_file_prepare(const char *path)
{
    OWNED_FD int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (file < 0)
        return errno == EEXIST ? 0 : error_errno("make the key file %s", path);

    char *digits = secret_make(KEY_DIGITS);
    digits[KEY_DIGITS] = '\n';
    bool written = fd_write_all(file, KEY_PREFIX, strlen(KEY_PREFIX)) == 0 &&
                   fd_write_all(file, digits, KEY_DIGITS + 1) == 0 && fsync(file) == 0;
    explicit_bzero(digits, KEY_DIGITS);
    if (written)
        return 0;
    error_errno("write the key file %s", path);
    unlink(path);
    return -1;
}

static int check_access(int file, const char *path)
{
    struct stat status;

    if (file < 0 || fstat(file, &status) < 0)
        return error_errno("read the key file %s", path);
    if (!S_ISREG(status.st_mode))
        return error_new("the key file %s is not a plain file: name one", path);
    if (status.st_mode & (S_IRWXO | S_IWGRP))
        return error_new("others can read or change the key file %s: chmod 600 it", path);
    return 0;
}

const char *key_read(const char *path)
{
    OWNED_FD int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    size_t size;

    if (check_access(file, path) < 0)
        return NULL;

    const char *text = file_read_fd(file, KEY_FILE_LIMIT, &size);
    const char *key =
        text && strlen(text) == size ? text_trim(text_after(text, BYTE_ORDER_MARK) ?: text) : "";
    const char *digits = text_after(key, KEY_PREFIX) ?: "";
    if (strlen(digits) >= FEWEST_KEY_DIGITS && !digits[strspn(digits, DIGITS)])
        return key;
    error_new("the key file %s must hold only " KEY_PREFIX " and %d or more of 0-9 and a-f, in "
              "UTF-8: mend it, or remove it to get a new key",
              path, FEWEST_KEY_DIGITS);
    return NULL;
}
