/* The entries of `credentials`, who may name which, and what a process gets in place of a value. */
#pragma once

#include "policy/plan.h"
#include "policy/request.h"

#define CREDENTIALS_VARIABLE REQUEST_VARIABLE "CREDENTIALS"

/* Where a sandbox with a credential finds the certificates to trust. */
#define TRUST_MOUNT "/run/agentsbx-trust"
#define TRUST_AUTHORITY "authority.pem"
#define TRUST_BUNDLE "bundle.pem"
#define TRUST_KEYSTORE "keystore.jks"

enum { CREDENTIAL_LIMIT = 8192 }; /* the bytes of a value */

struct credential {
    const char *name, *host;
    uint16_t port;
};
typedef LIST(struct credential) credential_list;

/* NAME@host[:port] */
int credential_parse(const char *entry, struct credential *credential);
/* The canonical spelling of an entry, or NULL with an error. */
const char *credential_canonical(const char *entry);
/* Of entries that were parsed before. */
credential_list credentials_of(string_list entries);
/* Each once. */
string_list credential_names(const struct policy *policy);
const char *credential_placeholder(const char *name);
bool credential_is_placeholder(const char *value);
/* Whether NAME=VALUE is a placeholder or a request for credentials, which only look like secrets.
 */
bool credential_is_harmless(const char *variable);

/* The value without a byte order mark or outer white space, or NULL if no header can carry it. The
 * error does not show it. */
const char *credential_value(const char *text, size_t size);

/* One member of the policy file's `credentials`. */
int credential_source_read(const struct json *member, credential_source_list *sources);
/* What the policy file says of a name. Its fields are NULL where it says nothing. */
struct credential_source credential_source_of(const struct policy *policy, const char *name);

/* For `try --secret`: the operator's entries, whose hosts are allowed and whose values are the
 * container's variables. */
int credentials_add_secrets(struct policy *policy, string_list entries);
/* Requests add to the operator's entries. None can take one away, or give its name another host. */
int credentials_grant(struct policy *policy, request_list requests);

/* Puts placeholders where the values were, and returns the values by name. */
string_map credentials_conceal(const struct policy *policy, struct oci_process *process);
/* That, and the variables that make clients trust the sandbox's authority. */
void credentials_protect(const struct policy *policy, struct oci_process *process,
                         struct plan *plan);
