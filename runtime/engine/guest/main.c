#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "engine/guest/guest.h"

int main(int argc, char **argv)
{
    if (argc > 1 && text_equal(argv[1], "gvisor"))
        gvisor_guest(argv + 1);
    else if (argc > 1 && text_equal(argv[1], "microvm"))
        microvm_guest(argv + 1);
    else
        error_new("only agentsbx starts this program");
    fprintf(stderr, "agentsbx-guest: %s\n", error_message());
    return 1;
}
