/* The links of the SDKs' downloadUrl and uploadUrl, which anyone may use without a token. One names
 * no sandbox, so its signature is tried with each sandbox's token. */
#pragma once

#include "agent/serve/http.h"
#include "agent/serve/lease.h"

bool signed_url_matches(const struct http_request *request);
/* EACCES if no sandbox signed it, or its time has passed. */
int signed_url_verify(const struct http_request *request, struct lease *lease);
