/* A CDI spec file in YAML. */
#include "oci/cdi.h"

#include "conformance/fuzz/fuzz.h"
#include "oci/yaml.h"

static void fuzz(const uint8_t *bytes, size_t size, UNUSED const char *text)
{
    struct json *document = yaml_parse((const char *)bytes, size);
    struct cdi_spec spec;

    if (document && cdi_decode(document, &spec) == 0)
        assert(spec.kind && spec.version);
}
