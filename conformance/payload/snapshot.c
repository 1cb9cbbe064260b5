#include <fcntl.h>
#include <sys/xattr.h>

#include "payload.h"

VERB(attribute, 2, "PATH NAME [VALUE] (sets an extended attribute, or prints it)")
{
    char value[256];

    if (arguments[2])
        return MUST(lsetxattr(arguments[0], arguments[1], arguments[2], strlen(arguments[2]), 0));
    int size = (int)MUST(lgetxattr(arguments[0], arguments[1], value, sizeof(value)));
    printf("%.*s\n", size, value);
    return 0;
}

VERB(exchange, 2, "PATH PATH (prints ready, and swaps the two for ever)")
{
    puts("ready");
    while (renameat2(AT_FDCWD, arguments[0], AT_FDCWD, arguments[1], RENAME_EXCHANGE) == 0)
        continue;
    return 1;
}
