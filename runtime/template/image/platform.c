#include "template/image/platform.h"

#include <stdbool.h>
#include <string.h>

#include "base/error.h"
#include "base/list.h"

static bool found_no_image(void)
{
    return strstr(error_message(), "no image found in");
}

int platform_try_each(int (*attempt)(const char *flags, void *context), void *context)
{
    /* Go's name, then those that Docker has used. */
    static const char *const others[] = {"--override-os=wasip1 --override-arch=wasm",
                                         "--override-os=wasi --override-arch=wasm",
                                         "--override-os=wasi --override-arch=wasm32"};

    if (attempt("", context) == 0)
        return 0;

    const struct error hosts = error_save();
    FOR_EACH_IN_ARRAY(flags, others)
        if (found_no_image() && attempt(*flags, context) == 0)
            return 0;
    if (found_no_image())
        error_restore(&hosts);
    return -1;
}
