/* An image's /etc/passwd. */
#include "base/safepath.h"
#include "conformance/fuzz/fuzz.h"
#include "linux/home.h"

static void fuzz(UNUSED const uint8_t *bytes, UNUSED size_t size, const char *text)
{
    const char *home = home_in_passwd(text, 1000);

    if (!home)
        return;
    assert(*home && !strchr(home, '\n'));
    if (home_may_be_scratch(home))
        assert(path_within(path_clean(home), "/root") || path_within(path_clean(home), "/home"));
}
