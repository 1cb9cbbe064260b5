/* old-runsc: fails as the runsc of Debian 12 does. */
#include <stdio.h>

int main(void)
{
    fputs("W0101 00:00:00.000000       4 util.go:64] FATAL ERROR: unknown platform: systrap\n",
          stderr);
    return 128;
}
