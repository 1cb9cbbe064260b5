/* The routes inside a sandbox, which at E2B its daemon envd serves. */
#pragma once

#include "agent/serve/http.h"
#include "agent/serve/lease.h"

/* It switches the SDKs' features on. */
#define ENVD_VERSION "0.1.0"

/* The token has been checked. After -1 with no answer, the dispatcher gives one. */
int envd_route(struct http_request *request, const struct lease *lease);

/* Copies what a snapshot or fork keeps of a lease's folder. */
int envd_copy_state(const char *from_folder, const char *to_folder);
