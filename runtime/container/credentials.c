#include "container/credentials.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/base64.h"
#include "base/file.h"
#include "base/text.h"
#include "policy/credentials.h"
#include "supervisor/trust.h"

enum { AUTHORITY_LIMIT = 1 << 20 };

/* An image may have asked for an entry, and so chosen both the name and the host. The caller's
 * variable of that name goes there only if the caller names the entry too. */
static string_list unconfirmed_entries(const struct policy *policy, const char *name)
{
    const struct key *key = &policy_keys[KEY_CREDENTIALS];
    struct setting confirmed = {0};
    string_list others = {0};

    key_parse(key, getenv(CREDENTIALS_VARIABLE) ?: "none", (string_map){0}, &confirmed);
    FOR_EACH(entry, policy->credentials)
        if (text_after(*entry, arena_printf("%s@", name)) && !text_listed(confirmed.list, *entry) &&
            !text_listed(policy->terms[KEY_CREDENTIALS].ceiling.list, *entry))
            LIST_APPEND(others, *entry);
    return others;
}

static const char *checked(const char *name, const char *text)
{
    const char *value = credential_value(text, strlen(text));

    if (!value)
        error_prefix("the credential %s", name);
    return value;
}

static const char *given_again(const struct policy *policy, const char *name)
{
    string_list others = unconfirmed_entries(policy, name);
    const char *text = getenv(name);

    if (text && !others.count)
        return checked(name, text);
    error_record(0,
                 "the credential %s is never stored, so give it again: set %s%s in this "
                 "command's environment",
                 name, name,
                 others.count
                     ? arena_printf(" and " CREDENTIALS_VARIABLE "=%s", text_join(others, ","))
                     : "");
    return NULL;
}

int credentials_check_given_again(const struct policy *policy)
{
    string_list names = credential_names(policy);

    FOR_EACH(name, names)
        if (!credential_source_of(policy, *name).file && !given_again(policy, *name))
            return -1;
    return 0;
}

static int settle_values(const struct policy *policy, struct plan *plan, bool continues, bool joins)
{
    string_list names = credential_names(policy);
    string_map values = {0};

    FOR_EACH(name, names) {
        const char *value = string_map_get(plan->credential_values, *name);

        if (credential_source_of(policy, *name).file || (!value && (joins || policy->pause)))
            continue;
        if (!value && !continues)
            return error_new("the credential %s has no value: give the container that variable, or "
                             "name its file under \"credentials\" in the policy file",
                             *name);
        value = value ? checked(*name, value) : given_again(policy, *name);
        if (!value)
            return -1;
        LIST_APPEND(values, (struct pair){*name, value});
    }
    plan->credential_values = values;
    return 0;
}

/* 1 if that container runs the proxy. */
static int introduce_to(const struct container *container, const struct container *member,
                        const char *name)
{
    struct control_message request = control_notice("", "", name);
    const char *value = string_map_get(container->stored.plan.credential_values, name);
    int fds[] = {-1, -1};
    size_t size;

    request.kind = CONTROL_CREDENTIAL;
    supervisor_ask(container_supervisor(member), request, fds);

    OWNED_FD int authority = fds[0];
    OWNED_FD int file = fds[1];
    if (authority < 0)
        return 0;
    if (value && file >= 0 &&
        (pwrite(file, value, strlen(value), 0) < 0 || ftruncate(file, (off_t)strlen(value)) < 0))
        return error_errno("pass on the credential %s", name);

    const char *text = file_read_fd(authority, AUTHORITY_LIMIT, &size);
    return !text || file_replace(container->dir, TRUST_FOLDER "/" TRUST_ADOPTED, text, size, 0644) <
                        0
               ? -1
               : 1;
}

static int introduce(const struct container *container, const char *name)
{
    string_list ids;
    int found = dir_list(container->dir, CONTROL_SHARED_NETNS, &ids);

    for (size_t i = 0; found == 0 && i < ids.count; i++) {
        struct container member = {.dir = -1};

        if (!text_equal(ids.items[i], container->id) &&
            container_open(container->runtime, ids.items[i], LOCK_NONE, &member) == 0)
            found = introduce_to(container, &member, name);
        fd_close(&member.dir);
    }
    return found
               ?: error_new("the credentials of this network namespace ended with its first "
                            "container: give this one a network of its own");
}

static const char *new_salt(void)
{
    char bytes[32];

    arc4random_buf(bytes, sizeof(bytes));
    return base64_encode(bytes, sizeof(bytes));
}

int credentials_prepare(struct container *container, const struct create_options *options)
{
    bool continues = options->policy, joins = container->stored.joined_network;
    struct policy *policy = &container->stored.policy;
    string_list names = credential_names(policy);

    if (!names.count)
        return 0;
    if (settle_values(policy, &container->stored.plan, continues, joins) < 0)
        return -1;
    if (!container_backend(options)->starts_running || !policy->authority_salt)
        policy->authority_salt = new_salt();
    if (mkdirat(container->dir, TRUST_FOLDER, 0755) < 0 ||
        fchmodat(container->dir, TRUST_FOLDER, 0755, 0) < 0)
        return error_errno("make %s/" TRUST_FOLDER, container->path);
    FOR_EACH(name, names)
        if (joins && introduce(container, *name) < 0)
            return -1;
    LIST_APPEND(container->config.mounts,
                (struct oci_mount){.destination = TRUST_MOUNT,
                                   .type = "bind",
                                   .source = arena_printf("%s/" TRUST_FOLDER, container->path),
                                   .options = text_split("bind,nosuid,noexec,nodev,ro", ",")});
    return 0;
}

int credentials_save_config(const struct container *container, const struct bundle *bundle)
{
    const struct policy *policy = &container->stored.policy;
    struct json *config =
        policy->credentials.count ? json_parse(bundle->text, bundle->size, false) : NULL;
    struct json *written = json_get(config, "process");
    struct oci_process process = {0};

    if (!policy->credentials.count || (config && (!written || written->kind != JSON_OBJECT)))
        return file_replace(container->dir, CONTAINER_CONFIG, bundle->text, bundle->size, 0600);
    if (!config || schema_decode(&oci_process_schema, written, &process) < 0)
        return -1;
    credentials_conceal(policy, &process);
    json_set(written, "env", json_strings(process.env));
    json_set(written, "args", json_strings(process.args));

    const char *text = json_format(config, false);
    return file_replace(container->dir, CONTAINER_CONFIG, text, strlen(text), 0600);
}
