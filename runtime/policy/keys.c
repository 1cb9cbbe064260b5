#include "policy/keys.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "policy/message.h"
#include "policy/units.h"

#define AT(member) offsetof(struct policy, member)
#define LONGEST_TIME ((uint64_t)SECOND * 3600 * 24 * 365)
#define LARGEST_SIZE (1024 * TIB)

// clang-format off
const struct word policy_levels[] = {
    {"strict", LEVEL_STRICT}, {"standard", LEVEL_STANDARD}, {"light", LEVEL_LIGHT},
    {"minimal", LEVEL_MINIMAL}, {"off", LEVEL_OFF}, {0}};

const struct word redact_sets[] = {{"secrets", 0}, {"tokens", 1}, {"pii", 2}, {0}};

static const struct word networks[] = {
    {"isolated", NETWORK_ISOLATED}, {"engine", NETWORK_ENGINE}, {0}};
static const struct word overflows[] = {
    {"kill", OVERFLOW_KILL}, {"fail", OVERFLOW_FAIL}, {"truncate", OVERFLOW_TRUNCATE}, {0}};
static const struct word roots[] = {
    {"readonly", ROOT_READONLY}, {"ephemeral", ROOT_EPHEMERAL}, {"engine", ROOT_ENGINE}, {0}};
static const struct word privileges[] = {
    {"dropped", PRIVILEGES_DROPPED}, {"reduced", PRIVILEGES_REDUCED},
    {"engine", PRIVILEGES_ENGINE}, {0}};
static const struct word isolations[] = {
    {"container", ISOLATION_CONTAINER}, {"gvisor", ISOLATION_GVISOR},
    {"microvm", ISOLATION_MICROVM}, {"wasm", ISOLATION_WASM}, {0}};

const struct key policy_keys[POLICY_KEY_COUNT] = {
    [KEY_NETWORK] = {"network", KIND_WORD, AT(network),
        {"isolated", "isolated", "isolated", "engine"},
        "Loopback, allow and ingress only, or the network that the config gives",
        .words = networks},
    [KEY_ALLOW] = {"allow", KIND_DESTINATIONS, AT(allow),
        {"none", "none", "*", "none"},
        .help = "Destinations that an isolated sandbox may reach"},
    [KEY_ALLOW_PRIVATE] = {"allow-private", KIND_DESTINATIONS, AT(allow_private),
        {"none", "none", "none", "none"},
        "Names that it may reach even at private addresses",
        .names_only = true},
    [KEY_INGRESS] = {"ingress", KIND_PORTS, AT(ingress),
        {"none", "none", "none", "none"},
        .help = "TCP ports relayed in from the engine's network"},
    [KEY_CREDENTIALS] = {"credentials", KIND_CREDENTIALS, AT(credentials),
        {"none", "none", "none", "none"},
        .help = "Variables that hold a placeholder, whose real value goes to one host alone"},
    [KEY_CONNECTIONS] = {"connections", KIND_COUNT, AT(connections),
        {"256", "256", "256", "none"},
        "Relayed connections open at once",
        .min = 1, .max = 65536},
    [KEY_CONNECTION_RATE] = {"connection-rate", KIND_COUNT, AT(connection_rate),
        {"100", "100", "100", "none"},
        "New outbound connections a second; the excess waits",
        .min = 1, .max = 1000000},
    [KEY_TIMEOUT] = {"timeout", KIND_TIME, AT(timeout),
        {"30s", "30m", "none", "none"},
        "Wall clock from start, not counting pauses",
        .min = MILLISECOND, .max = LONGEST_TIME, .standard_ceiling = "24h"},
    [KEY_EXEC_TIMEOUT] = {"exec-timeout", KIND_TIME, AT(exec_timeout),
        {"30s", "10m", "none", "none"},
        "Wall clock of each exec, not counting pauses",
        .min = MILLISECOND, .max = LONGEST_TIME, .standard_ceiling = "24h", .per_exec = true},
    [KEY_IDLE_TIMEOUT] = {"idle-timeout", KIND_TIME, AT(idle_timeout),
        {"none", "none", "none", "none"},
        "Idle time after which a persistent sandbox sleeps; 5m for those unless set",
        .min = MILLISECOND, .max = LONGEST_TIME},
    [KEY_OUTPUT] = {"output", KIND_SIZE, AT(output),
        {"100KiB", "1MiB", "10MiB", "none"},
        "Bytes passed on live, per stream, per command",
        .max = LARGEST_SIZE, .standard_ceiling = "64MiB", .per_exec = true},
    [KEY_OUTPUT_TAIL] = {"output-tail", KIND_SIZE, AT(output_tail),
        {"16KiB", "16KiB", "16KiB", "16KiB"},
        "Last bytes of a capped stream, delivered at the end",
        .max = 16 * MIB, .per_exec = true, .none_is_zero = true},
    [KEY_ON_OVERFLOW] = {"on-overflow", KIND_WORD, AT(on_overflow),
        {"fail", "fail", "fail", "fail"},
        "What happens to a command that writes more than output",
        .words = overflows, .before = "truncate", .per_exec = true},
    [KEY_REDACT] = {"redact", KIND_PATTERNS, AT(redact),
        {"secrets,tokens", "secrets", "secrets", "secrets"},
        "What is overwritten with * in the output",
        .per_exec = true},
    [KEY_CODE_SIZE] = {"code-size", KIND_SIZE, AT(code_size),
        {"100KiB", "1MiB", "1MiB", "1MiB"},
        "The code of one cell",
        .min = 1, .max = 16 * MIB},
    [KEY_MEMORY] = {"memory", KIND_SIZE, AT(memory),
        {"512MiB", "2GiB", "none", "none"},
        "Memory, where the config sets no limit; swap is off",
        .min = 4 * MIB, .max = LARGEST_SIZE},
    [KEY_CPUS] = {"cpus", KIND_FRACTION, AT(cpus),
        {"1", "2", "none", "none"},
        "Processor time, where the config sets no limit",
        .min = 10, .max = UINT64_C(8192) * 1000},
    [KEY_PIDS] = {"pids", KIND_COUNT, AT(pids),
        {"256", "1024", "none", "none"},
        "Processes and threads",
        .min = 1, .max = 4000000},
    [KEY_OPEN_FILES] = {"open-files", KIND_COUNT, AT(open_files),
        {"1024", "16384", "none", "none"},
        "Open descriptors of each process",
        .min = 8, .max = 1000000000},
    [KEY_FILE_SIZE] = {"file-size", KIND_SIZE, AT(file_size),
        {"50MiB", "none", "none", "none"},
        "Largest single file",
        .max = LARGEST_SIZE},
    [KEY_DISK] = {"disk", KIND_SIZE, AT(disk),
        {"256MiB", "4GiB", "none", "none"},
        "What the sandbox may add, over all the places that it can write",
        .min = 64 * KIB, .max = LARGEST_SIZE},
    [KEY_ROOT] = {"root", KIND_WORD, AT(root),
        {"readonly", "engine", "engine", "engine"},
        "The root file system: read-only with scratch space, a private layer, or as the config says",
        .words = roots},
    [KEY_PRIVILEGES] = {"privileges", KIND_WORD, AT(privileges),
        {"dropped", "reduced", "reduced", "engine"},
        "Capabilities, the user and the system call filter",
        .words = privileges},
    [KEY_ISOLATION] = {"isolation", KIND_WORD, AT(isolation),
        {"container", "container", "container", "container"},
        "What the workload runs on: the host's kernel, or one of its own; the operator's alone",
        .words = isolations, .before = "container"},
    [KEY_ON_VIOLATION] = {"on-violation", KIND_PROGRAM, AT(on_violation),
        {"none", "none", "none", "none"},
        .help = "A host program that gets each violation as JSON; the operator's alone"},
    [KEY_PROXY] = {"proxy", KIND_PROXY, AT(proxy),
        {"none", "none", "none", "none"},
        .help = "An HTTP proxy that the gateway dials through; the operator's alone"},
};
// clang-format on

const struct key *key_find(const char *name)
{
    string_list names = {0};

    FOR_EACH_IN_ARRAY(key, policy_keys)
        if (text_equal(key->name, name))
            return key;
    FOR_EACH_IN_ARRAY(key, policy_keys)
        LIST_APPEND(names, key->name);
    LIST_APPEND(names, "level");
    error_record(0, "\"%.64s\" is not a policy key: the nearest is \"%s\"", name,
                 nearest_name(name, names));
    return NULL;
}

int level_parse(const char *text, uint32_t *level)
{
    const struct word *word = word_by_name(policy_levels, folded(text));

    if (!word)
        return error_new("\"%.64s\" is not a level: use %s", text,
                         either_of(word_names(policy_levels)));
    *level = word->value;
    return 0;
}

struct setting key_get(const struct policy *policy, const struct key *key)
{
    const void *member = (const char *)policy + key->offset;

    if (key_is_number(key))
        return (struct setting){.number = *(const uint64_t *)member};
    if (key_is_list(key))
        return (struct setting){.list = *(const string_list *)member};
    return (struct setting){.text = *(const char *const *)member};
}

void key_set(struct policy *policy, const struct key *key, struct setting value)
{
    void *member = (char *)policy + key->offset;

    if (key_is_number(key))
        *(uint64_t *)member = value.number;
    else if (key_is_list(key))
        *(string_list *)member = value.list;
    else
        *(const char **)member = value.text;
}

struct setting key_at_level(const struct key *key, uint32_t level)
{
    struct setting value;

    /* Level off restricts nothing: its values are minimal's, less the redaction. */
    if (level == LEVEL_OFF && key->kind == KIND_PATTERNS)
        return (struct setting){0};
    if (key_parse(key, key->levels[level == LEVEL_OFF ? LEVEL_MINIMAL : level], (string_map){0},
                  &value) < 0)
        abort();
    return value;
}

struct setting key_when_unstored(const struct key *key, uint32_t level)
{
    struct setting value = key_at_level(key, level);

    if (key->before && key_parse(key, key->before, (string_map){0}, &value) < 0)
        abort();
    return value;
}
