/* containerd's configuration, as `setup` reads it. */
#include "install/toml.h"

#include "conformance/fuzz/fuzz.h"

static void fuzz(UNUSED const uint8_t *bytes, UNUSED size_t size, const char *text)
{
    toml_settings settings = toml_read(text);

    FOR_EACH(setting, settings) {
        assert(!strchr(setting->value, '\n'));
        toml_unquote(setting->value);
    }
    assert(!strchr(toml_quote(text), '\n'));
}
