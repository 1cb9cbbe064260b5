#include "gateway/proxy_protocol.h"

#include <limits.h>

#define A_DESCRIPTOR AN_INTEGER(int, -1, INT_MAX)

// clang-format off
#define THIS struct proxy_settings
const struct schema proxy_settings_schema = STRUCT(
    FIELD("credentials", credentials, &schema_strings),
    FIELD("headers", headers, &schema_string_map),
    FIELD("salt", salt, &schema_string),
    FIELD("awaited", awaited, &schema_strings),
    FIELD("reports", reports, A_DESCRIPTOR),
    FIELD("handovers", handovers, A_DESCRIPTOR),
    FIELD("hostRoots", host_roots, A_DESCRIPTOR),
    FIELD("roots", roots, LIST_OF(A_DESCRIPTOR)),
    FIELD("authority", authority, A_DESCRIPTOR),
    FIELD("bundle", bundle, A_DESCRIPTOR),
    FIELD("keystore", keystore, A_DESCRIPTOR));
#undef THIS
// clang-format on
