/* What a container asks for, in annotations and variables. None of it is trusted. */
#pragma once

#include "policy/keys.h"

#define REQUEST_ANNOTATION "io.agentsbx."
#define REQUEST_VARIABLE "AGENTSBX_"

struct request {
    const char *source;    /* "variable AGENTSBX_TIMEOUT" */
    const struct key *key; /* NULL for `level`, whose value is then the number */
    struct setting value;
    struct pair canonical; /* the key's name and the value, spelled one way */
};

typedef LIST(struct request) request_list;

int requests_read(string_map annotations, string_list env, string_map patterns,
                  request_list *requests);
/* Fails with the line that would permit it. */
int request_check_ceiling(const struct policy *policy, const struct request *request);
/* A new environment without the requests. */
string_list requests_remove(string_list env);
