/* A client's Connect message and Authorization header, and what the guest sends from a sandbox. */
#include "agent/serve/envd/routes.h"
#include "conformance/fuzz/fuzz.h"

static void read_members(const struct json *message)
{
    const struct json *process = NULL;
    string_list args = {0}, env = {0};
    const char *text;
    uint64_t pid = 0;

    if (!message || message_member(message, "process", JSON_OBJECT, &process) < 0)
        return;
    assert(message_required(process, "cmd", &text) < 0 || *text);
    assert(message_uint(process, "pid", UINT32_MAX, &pid) < 0 || pid <= UINT32_MAX);
    message_texts(process, "args", &args);
    message_variables(process, "envs", &env);
    FOR_EACH(variable, env)
        assert(**variable != '=' && strchr(*variable, '='));
}

static void fuzz(UNUSED const uint8_t *bytes, size_t size, const char *text)
{
    const char *user = rpc_decode_user(text);
    struct file_entry entry;

    assert(!user || !strchr(user, ':'));
    read_members(rpc_decode(text, size, true));
    read_members(rpc_decode(text, size, false));
    if (file_entry_parse(&(struct envelope){GUEST_ENTRY, text, size}, &entry) == 0 &&
        entry.exists) {
        const char *shown = json_format(filesystem_entry_json(&entry), false);

        assert(json_parse(shown, strlen(shown), false));
    }
}
