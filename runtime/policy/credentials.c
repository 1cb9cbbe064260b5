#include "policy/credentials.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "policy/allow.h"
#include "policy/message.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define PLACEHOLDER_PREFIX "agentsbx-placeholder-"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { HTTPS_PORT = 443, NAME_LIMIT = 128, SHORTEST_DISTINCT = 8, SHORTEST_PLAIN = 16 };

static bool is_variable_name(const char *name)
{
    size_t length = strspn(name, LOWER UPPER DIGITS "_");

    return length && length <= NAME_LIMIT && !name[length] && !isdigit((unsigned char)*name) &&
           !text_after(name, REQUEST_VARIABLE);
}

int credential_parse(const char *entry, struct credential *credential)
{
    char *host = text_trim(entry), *name = strsep(&host, "@");
    struct allow_rule rule;

    /* The entry is not shown, since what was typed in place of a name may be the value. */
    if (!host || !is_variable_name(name))
        return error_new("a credential is NAME@HOST[:PORT], where NAME is the name of a variable "
                         "and not its value");
    if (text_after(folded(host), "http://"))
        return error_new("the credential %s is sent only over HTTPS: remove the http://", name);
    if (allow_parse(host, &rule) < 0 || rule.kind != ALLOW_NAME || rule.port == ALLOW_ALL_PORTS)
        return error_new("the credential %s cannot go to \"%.80s\": use one host name, with an "
                         "optional :port",
                         name, host);
    *credential = (struct credential){name, rule.name, (uint16_t)(rule.port ?: HTTPS_PORT)};
    return 0;
}

static const char *format(const struct credential *credential)
{
    return arena_printf(credential->port == HTTPS_PORT ? "%s@%s" : "%s@%s:%u", credential->name,
                        credential->host, credential->port);
}

const char *credential_canonical(const char *entry)
{
    struct credential credential;

    return credential_parse(entry, &credential) < 0 ? NULL : format(&credential);
}

credential_list credentials_of(string_list entries)
{
    credential_list credentials = {0};
    struct credential credential;

    FOR_EACH(entry, entries) {
        if (credential_parse(*entry, &credential) < 0)
            abort();
        LIST_APPEND(credentials, credential);
    }
    return credentials;
}

static string_list with(string_list list, const char *entry)
{
    string_list longer = {0};

    FOR_EACH(item, list)
        LIST_APPEND(longer, *item);
    if (!text_listed(list, entry))
        LIST_APPEND(longer, entry);
    return longer;
}

static string_list names_in(string_list entries)
{
    credential_list credentials = credentials_of(entries);
    string_list names = {0};

    FOR_EACH(credential, credentials)
        if (!text_listed(names, credential->name))
            LIST_APPEND(names, credential->name);
    return names;
}

string_list credential_names(const struct policy *policy)
{
    return names_in(policy->credentials);
}

const char *credential_placeholder(const char *name)
{
    return arena_printf(PLACEHOLDER_PREFIX "%s", name);
}

bool credential_is_placeholder(const char *value)
{
    return is_variable_name(text_after(value, PLACEHOLDER_PREFIX) ?: "");
}

bool credential_is_harmless(const char *variable)
{
    char *value = arena_strdup(variable), *name = strsep(&value, "=");

    return text_equal(value, credential_placeholder(name)) ||
           text_equal(name, CREDENTIALS_VARIABLE);
}

const char *credential_value(const char *text, size_t size)
{
    const char *value = text_trim(text_after(text, BYTE_ORDER_MARK) ?: text), *at = value;

    while (*at && !iscntrl((unsigned char)*at))
        at++;
    if (strlen(text) != size)
        error_record(0, "it holds a NUL byte, as UTF-16 does: save it as UTF-8");
    else if (!*value)
        error_record(0, "it is empty: put the value there");
    else if (*at)
        error_record(0, "it has several lines or a control character, which no header can carry");
    else if (at - value > CREDENTIAL_LIMIT)
        error_record(0, "it is too long: keep to %d bytes", CREDENTIAL_LIMIT);
    else
        return value;
    return NULL;
}

static int read_source_member(const struct json *member, struct credential_source *source)
{
    static const char framing[] = "host content-length transfer-encoding connection upgrade";
    const char **field = text_equal(member->key, "file")     ? &source->file
                         : text_equal(member->key, "header") ? &source->header
                                                             : NULL;

    if (!field)
        return error_new("\"%.64s\" does not belong here: use file or header", member->key);
    if (*field || member->kind != JSON_STRING)
        return error_new("%s must be there once, as a string", member->key);
    *field = field == &source->header ? folded(member->text) : member->text;
    if (field == &source->file)
        return **field == '/' ? 0 : error_new("file must be an absolute path");
    if (!**field || (*field)[strspn(*field, LOWER DIGITS "-_")] ||
        text_listed(text_split(framing, " "), *field))
        return error_new("header cannot be \"%.64s\": use a name alone, such as x-api-key", *field);
    return 0;
}

int credential_source_read(const struct json *member, credential_source_list *sources)
{
    struct credential_source source = {.name = member->key};

    if (!is_variable_name(member->key))
        return error_new("use the name of a variable, and put its host in a profile's credentials");
    if (member->kind != JSON_OBJECT)
        return error_new("must be an object with file or header, not %s",
                         json_kind_name(member->kind));
    FOR_EACH(field, member->children)
        if (read_source_member(*field, &source) < 0)
            return -1;
    LIST_APPEND(*sources, source);
    return 0;
}

struct credential_source credential_source_of(const struct policy *policy, const char *name)
{
    FOR_EACH(source, policy->credential_sources)
        if (text_equal(source->name, name))
            return (struct credential_source){name, source->unused ? NULL : source->file,
                                              source->header, false};
    return (struct credential_source){.name = name};
}

int credentials_add_secrets(struct policy *policy, string_list entries)
{
    static const enum key_id changed[] = {KEY_CREDENTIALS, KEY_ALLOW};
    struct credential credential;

    FOR_EACH(entry, entries) {
        if (credential_parse(*entry, &credential) < 0)
            return error_wrap("--secret");
        policy->credentials = with(policy->credentials, format(&credential));
        policy->allow =
            with(policy->allow, arena_printf("%s:%u", credential.host, credential.port));
        FOR_EACH(source, policy->credential_sources)
            source->unused |= text_equal(source->name, credential.name);
        FOR_EACH_IN_ARRAY(id, changed) {
            policy->terms[*id].origin = ORIGIN_FLAG;
            policy->terms[*id].source = "--secret";
        }
    }
    return 0;
}

/* An annotation and a variable may have different authors, such as the caller and the image. */
static const char *rival_of(const struct request *request, request_list requests, const char *entry,
                            const char *name)
{
    FOR_EACH(other, requests)
        if (other->key == request->key && text_listed(names_in(other->value.list), name) &&
            !text_listed(other->value.list, entry))
            return other->source;
    return NULL;
}

static int check_entry(const struct policy *policy, const struct request *request,
                       request_list requests, const struct credential *credential)
{
    string_list permitted = policy->terms[KEY_CREDENTIALS].ceiling.list;
    const char *entry = format(credential), *name = credential->name;
    const char *rival = rival_of(request, requests, entry, name);

    if (text_listed(permitted, entry))
        return 0;
    if (credential_source_of(policy, name).file || text_listed(names_in(permitted), name))
        return error_new("%s: %s is the operator's credential, and cannot go to %s unless the "
                         "operator permits it with %s",
                         request->source, name, credential->host,
                         permitting_line(policy, request->key,
                                         (struct setting){.list = with(permitted, entry)}));
    return rival ? error_new("%s: %s cannot go to %s, since %s names other hosts for it: list the "
                             "same in both",
                             request->source, name, credential->host, rival)
                 : 0;
}

int credentials_grant(struct policy *policy, request_list requests)
{
    FOR_EACH(request, requests) {
        if (request->key != &policy_keys[KEY_CREDENTIALS])
            continue;
        credential_list asked = credentials_of(request->value.list);
        FOR_EACH(credential, asked) {
            if (check_entry(policy, request, requests, credential) < 0)
                return -1;
            policy->credentials = with(policy->credentials, format(credential));
            policy->terms[KEY_CREDENTIALS].origin = ORIGIN_REQUEST;
            policy->terms[KEY_CREDENTIALS].source = request->source;
        }
    }
    return 0;
}

/* A value such as "password" or 12345678 may stand in other text by chance. */
static bool is_distinct(const char *value)
{
    size_t length = strlen(value);

    return length >= SHORTEST_PLAIN ||
           (length >= SHORTEST_DISTINCT && strspn(value, LOWER) < length &&
            strspn(value, UPPER) < length && strspn(value, DIGITS) < length);
}

static string_list replace_in_each(string_list texts, const char *value, const char *placeholder)
{
    string_list replaced = {0};

    FOR_EACH(text, texts) {
        string_list pieces = {0};
        const char *rest = *text;

        for (const char *at; (at = strstr(rest, value)); rest = at + strlen(value))
            LIST_APPEND(pieces, arena_copy(rest, (size_t)(at - rest)));
        LIST_APPEND(pieces, rest);
        LIST_APPEND(replaced, text_join(pieces, placeholder));
    }
    return replaced;
}

string_map credentials_conceal(const struct policy *policy, struct oci_process *process)
{
    string_list names = credential_names(policy);
    string_map values = {0};

    FOR_EACH(name, names) {
        const char *value = env_get(process->env, *name);

        if (value && !text_equal(value, credential_placeholder(*name)) &&
            !credential_source_of(policy, *name).file)
            LIST_APPEND(values, (struct pair){*name, value});
    }
    FOR_EACH(given, values) {
        const char *value = text_trim(given->value), *standing = credential_placeholder(given->key);

        if (is_distinct(value)) {
            process->env = replace_in_each(process->env, value, standing);
            process->args = replace_in_each(process->args, value, standing);
        }
    }
    FOR_EACH(name, names)
        process->env = env_with(process->env, *name, credential_placeholder(*name));
    return values;
}

static void add_trust_variables(struct oci_process *process, string_list *own_files)
{
    static const char *const names[] = {
        "SSL_CERT_FILE",  "CURL_CA_BUNDLE",      "REQUESTS_CA_BUNDLE",
        "PIP_CERT",       "AWS_CA_BUNDLE",       "CARGO_HTTP_CAINFO",
        "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "npm_config_cafile"};
    static const char java[] = "-Djavax.net.ssl.trustStore=" TRUST_MOUNT "/" TRUST_KEYSTORE;
    const char *options = env_get(process->env, "JAVA_TOOL_OPTIONS");

    FOR_EACH_IN_ARRAY(name, names) {
        const char *own = env_get(process->env, *name);
        /* Node adds these to its own roots, and would parse a whole bundle at every start. */
        bool adds = text_after(*name, "NODE_") && text_empty(own);

        if (!text_empty(own))
            *own_files = with(*own_files, own);
        process->env =
            env_with(process->env, *name,
                     adds ? TRUST_MOUNT "/" TRUST_AUTHORITY : TRUST_MOUNT "/" TRUST_BUNDLE);
    }
    process->env = env_with(process->env, "JAVA_TOOL_OPTIONS",
                            text_empty(options) ? java : arena_printf("%s %s", options, java));
}

void credentials_protect(const struct policy *policy, struct oci_process *process,
                         struct plan *plan)
{
    if (!policy->credentials.count)
        return;
    plan->credential_values = credentials_conceal(policy, process);
    add_trust_variables(process, &plan->own_roots);
}
