/* A snapshot's manifest. */
#include "conformance/fuzz/fuzz.h"
#include "files/snapshot/manifest.h"

static void fuzz(UNUSED const uint8_t *bytes, size_t size, const char *text)
{
    struct manifest manifest;

    if (manifest_parse(text, size, &manifest) == 0)
        assert(manifest.created && manifest.sandbox && manifest.config && manifest.policy);
}
