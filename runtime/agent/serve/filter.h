/* The query of a request for a list: what to keep, in which order, and which page. */
#pragma once

#include "agent/serve/http.h"
#include "agent/serve/lease.h"

struct filter {
    string_map metadata;
    bool running, paused, oldest_first;
    const char *template;
    int64_t started_after, limit;
    /* The start time and runtime id of the last entry of the page before. */
    int64_t last_started;
    const char *last_sandbox;
};

int filter_parse(const struct http_request *request, struct filter *filter);
/* The `nextToken` for the page that follows this entry. */
const char *filter_token(const struct lease *last);
