/* old-runsc: refuses the flags as the runsc of Debian 12 does. */
#include <stdio.h>

int main(void)
{
    fputs("flag provided but not defined: -overlay2\nUsage: runsc <flags> <subcommand>\n", stderr);
    return 2;
}
