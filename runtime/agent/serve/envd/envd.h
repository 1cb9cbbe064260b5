/* The routes of E2B's API that act inside a sandbox. E2B serves them from a daemon there, envd, and
 * from a Jupyter server. Here each is an exec or a cell, so the policy holds for all of them. */
#pragma once

#include "agent/serve/http.h"
#include "agent/serve/lease.h"

/* The SDKs switch features on by this. 0.6.4 is the first with all that is built here. */
#define ENVD_VERSION "0.6.4"

/* For a sandbox that runs. After -1 with no answer, the caller gives the error. */
int envd_route(struct http_request *request, const struct lease *lease);
/* What a fork or a snapshot keeps of a lease's folder: its code contexts. */
int envd_copy_state(const char *from_folder, const char *to_folder);
