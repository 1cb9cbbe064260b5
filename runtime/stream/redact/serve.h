/* The redactor: the process in which all of this folder runs, with no capability and a filter. */
#pragma once

#include "policy/policy.h"
#include "stream/redact/protocol.h"

struct redact_job {
    const struct policy *policy;
    string_list texts; /* that may hold new secrets: see policy/secrets.h */
    bool has_patterns;
    int socket;
    int store; /* the sandbox's secrets, open for reading and appending */
    struct redact_area *area;
};

/* For a child that was just forked. It exits when the socket closes. */
_Noreturn void redact_serve(const struct redact_job *job);
