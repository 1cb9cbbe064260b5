/* A client's order for a new sandbox, checked and turned into requests within the ceilings. */
#pragma once

#include "agent/serve/lease.h"

struct order {
    struct lease lease; /* its template, variables, metadata and lifecycle */
    optional_int timeout;
    bool own_network;    /* it asks for a network other than the policy's */
    string_list allowed; /* which is then all that it may reach */
};

int order_parse(const struct json *json, struct order *order);

/* Whether the operator gave a template that name, or it is one of the SDKs' defaults. */
bool order_names_template(const char *name);
/* The flags of `try` for an order that names one. */
string_list order_try_flags(const struct order *order);

/* The body of a change of network. It fills in only what concerns that. */
int order_parse_network(struct json *json, struct order *order);
/* The `--set` flags that give a sandbox the order's network. */
string_list order_network_settings(const struct order *order);
