/* What a gateway that was taken over could tell its supervisor. */
#include "gateway/report.h"

#include <sys/param.h>

#include "conformance/fuzz/fuzz.h"

static void fuzz(const uint8_t *bytes, size_t size, UNUSED const char *text)
{
    struct report report = {0};

    memcpy(&report, bytes, MIN(size, sizeof(report)));
    if (report_accept(&report, sizeof(report)))
        assert(report.kind < REPORT_KINDS && is_printable_ascii(report.name));
}
