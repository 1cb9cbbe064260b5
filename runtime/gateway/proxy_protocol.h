/* What the credential proxy, a program of its own, is told and tells. */
#pragma once

#include "gateway/endpoint.h"
#include "oci/schema.h"

#define PROXY_PROGRAM "agentsbx-proxy"

/* As JSON on its standard input. It holds no value. */
struct proxy_settings {
    /* With none, it writes the files for the authority in the first of `roots`, and exits. */
    string_list credentials;
    string_map headers;  /* by name, where the policy file has one */
    const char *salt;    /* of the authority */
    string_list awaited; /* the names whose values a pod's other containers will bring */
    /* Descriptors. */
    int reports;     /* to the supervisor */
    int handovers;   /* from the gateway. At its end, the proxy delivers what is left and exits */
    int host_roots;  /* PEM, by which real servers are verified */
    LIST(int) roots; /* PEM, for the sandbox to go on trusting */
    int authority, bundle, keystore; /* to write */
};

extern const struct schema proxy_settings_schema;

/* From the gateway, with the client's socket, the server's, and one end of a pair. Either side ends
 * the connection by closing its end of that. */
struct handover {
    char host[HOST_NAME_SIZE];
    uint16_t port;
};

enum proxy_report_kind {
    PROXY_READY,   /* `text` is the error if it cannot start */
    PROXY_VALUE,   /* answered with a struct error, and the file that holds the value of `text` */
    PROXY_REQUEST, /* for the audit log. `text` is the path */
    PROXY_REFUSAL, /* `text` is the cause. Answered like PROXY_VALUE, with no file */
    PROXY_REPORT_KINDS,
};

/* To the supervisor, which trusts none of it. */
struct proxy_report {
    uint32_t kind, port;
    uint32_t status; /* or 0 if no answer came */
    uint32_t refused;
    char host[HOST_NAME_SIZE];
    char method[32];
    char used[256]; /* the names of the credentials that were put in, with commas */
    char text[1024];
};
