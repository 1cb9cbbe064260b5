/* The microVM: qemu boots a kernel for the sandbox, and virtiofsd serves it the sandbox's root. */
#include "backend/isolation.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/safepath.h"
#include "base/text.h"
#include "engine/microvm.h"
#include "engine/mux.h"
#include "policy/allow.h"
#include "policy/ingress.h"
#include "policy/units.h"

/* The guest's kernel takes the first, and 1/32 of the memory for its tables. */
#define KERNEL_MEMORY (96 * MIB)
#define QEMU_MEMORY (96 * MIB)
#define EMULATOR_MEMORY (128 * MIB)
#define MEMORY_WITHOUT_LIMIT (4096 * MIB)

/* The host's tables for the guest's memory, in qemu, virtiofsd and KVM. */
enum { PAGE_TABLE_SHARE = 128 };
/* Threads of qemu and virtiofsd. An exec has a keeper and a launcher. */
enum { HOST_TASKS = 256, TASKS_PER_EXEC = 2 };
enum { LOWEST_USER_PORT = 1024 };

static void set(struct engine_needs *needs, const char *key, const char *value)
{
    LIST_APPEND(needs->settings, (struct pair){key, value});
}

static void show(struct engine_needs *needs, const char *inside, const char *on_host)
{
    LIST_APPEND(needs->files, (struct pair){inside, on_host});
}

static void add_once(string_list *list, const char *text)
{
    if (!text_listed(*list, text))
        LIST_APPEND(*list, text);
}

static bool is_emulated(const struct engine_request *request)
{
    return text_equal(string_map_get(request->settings, "accelerator"), "tcg");
}

static int plan_accelerator(const struct engine_request *request, struct engine_needs *needs)
{
    const char *accelerator = string_map_get(request->settings, "accelerator") ?: "kvm";

#ifndef __x86_64__
    return error_new("isolation=microvm needs an x86-64 host: use isolation=gvisor");
#endif
    set(needs, MICROVM_ACCELERATOR, accelerator);
    if (is_emulated(request))
        return 0;
    if (!text_equal(accelerator, "kvm"))
        return error_new(
            "backends.microvm.accelerator of the policy file is \"%.64s\": use kvm or tcg",
            accelerator);
    if (access("/dev/kvm", R_OK | W_OK) < 0)
        return error_new("isolation=microvm needs KVM, and /dev/kvm is %s, or use isolation=gvisor",
                         errno == ENOENT ? "missing: enable virtualisation"
                                         : "closed to this user: join its group");
    show(needs, "/dev/kvm", "/dev/kvm");
    return 0;
}

/* The setting's path, or else the first of the usual ones that exists. */
static const char *find_file(const struct engine_request *request, const char *setting,
                             const char *usual, const char *package)
{
    const char *given = string_map_get(request->settings, setting);
    string_list paths = text_split(usual, " ");

    if (given && (*given != '/' || access(given, R_OK) < 0)) {
        error_new("isolation=microvm: backends.microvm.%s of the policy file is %.200s, which is "
                  "missing: give the absolute path of the file",
                  setting, given);
        return NULL;
    }
    if (given)
        return given;
    FOR_EACH(path, paths)
        if (access(*path, R_OK) == 0)
            return *path;
    error_new("isolation=microvm needs %s: install %s, or name the file in backends.microvm.%s",
              paths.items[0], package, setting);
    return NULL;
}

static int plan_programs(const struct engine_request *request, struct engine_needs *needs)
{
    const char *qemu =
        isolation_find_program(request, "qemu", "qemu-system-x86_64", "qemu-system-x86");
    const char *virtiofsd =
        qemu ? find_file(request, "virtiofsd", "/usr/libexec/virtiofsd /usr/lib/qemu/virtiofsd",
                         "virtiofsd")
             : NULL;
    const char *firmware =
        virtiofsd ? find_file(request, "firmware", "/usr/share/qemu/qboot.rom", "qemu-system-data")
                  : NULL;

    if (!firmware)
        return -1;
    isolation_add_libraries(needs);
    /* qemu finds its modules relative to its own path. */
    show(needs, qemu, qemu);
    set(needs, MICROVM_QEMU, qemu);
    show(needs, MICROVM_VIRTIOFSD, virtiofsd);
    show(needs, MICROVM_FIRMWARE, firmware);
    return 0;
}

static int plan_guest_files(const struct engine_request *request, struct engine_needs *needs)
{
    const char *folder =
        string_map_get(request->settings, MICROVM_FILES_SETTING) ?: MICROVM_FILES_DEFAULT;

    if (*folder != '/' || access(path_under(folder, MICROVM_KERNEL), R_OK) < 0)
        return error_new("isolation=microvm has no kernel in %.200s: run `sudo agentsbx setup "
                         "microvm`",
                         folder);
    show(needs, MICROVM_FILES, folder);
    return 0;
}

/* A tmpfs is the host's, so its files come on top of a guest that has filled its memory with cache.
 * Volumes are one where `disk` is at most half of `memory`. */
static uint64_t room_for_tmpfs(const struct engine_request *request, uint64_t memory)
{
    bool has_tmpfs = request->policy->disk <= memory / 2;

    FOR_EACH(mount, request->config->mounts)
        has_tmpfs |= text_equal(mount->type, "tmpfs") &&
                     !path_within(path_clean(mount->destination), "/dev");
    return has_tmpfs ? MIN(request->policy->disk, memory / 2) : 0;
}

static void plan_resources(const struct engine_request *request, struct engine_needs *needs)
{
    uint64_t memory = request->policy->memory;
    uint64_t workload = memory == POLICY_NONE ? MEMORY_WITHOUT_LIMIT : memory;
    uint64_t guest = roundup(workload + workload / 32 + KERNEL_MEMORY, 2 * MIB);

    set(needs, MICROVM_MEMORY, arena_printf("%" PRIu64, guest / MIB));
    needs->extra_memory = guest - workload + QEMU_MEMORY + guest / PAGE_TABLE_SHARE +
                          (is_emulated(request) ? EMULATOR_MEMORY : 0) +
                          room_for_tmpfs(request, workload);
    needs->tasks_per_pid = TASKS_PER_EXEC;
    needs->extra_tasks = HOST_TASKS;
}

static bool is_granted(const struct oci_process *process, const char *capability)
{
    return process && process->capabilities &&
           text_listed(process->capabilities->bounding, capability);
}

static bool has_one_user(const struct engine_request *request)
{
    const struct oci_process *process = request->config->process;

    if (request->policy->privileges == PRIVILEGES_DROPPED ||
        (request->facts->made_by_try && request->facts->rootless))
        return true;
    return process && process->user.uid != 0 &&
           (request->facts->made_by_try || !is_granted(process, "CAP_SETUID"));
}

/* A guest that is taken over can ask virtiofsd for all that virtiofsd may do. So that is the
 * workload's user where the sandbox needs no other. Serving several takes root's rights over files.
 */
static void plan_privileges(const struct engine_request *request, struct engine_needs *needs)
{
    string_list kept =
        text_split("CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_FSETID CAP_SETGID CAP_SETUID", " ");

    needs->capabilities = text_split("CAP_SETUID CAP_SETGID CAP_SETPCAP CAP_SYS_CHROOT", " ");
    needs->single_user = has_one_user(request);
    if (needs->single_user)
        return;
    if (is_granted(request->config->process, "CAP_SETFCAP"))
        LIST_APPEND(kept, "CAP_SETFCAP");
    FOR_EACH(name, kept)
        add_once(&needs->capabilities, *name);
    set(needs, MICROVM_FILE_CAPABILITIES, text_join(kept, ","));
}

static void add_host_loopback(const struct allow_rule *rule, string_list *entries)
{
    enum { MAPPED_PREFIX = 96, LOOPBACK_PREFIX = MAPPED_PREFIX + 8 };
    const uint8_t *bytes = rule->network.s6_addr + MAPPED_PREFIX / 8;

    if (rule->kind != ALLOW_RANGE || !IN6_IS_ADDR_V4MAPPED(&rule->network) ||
        rule->prefix < LOOPBACK_PREFIX || bytes[0] != IN_LOOPBACKNET ||
        rule->port == ALLOW_ALL_PORTS)
        return;

    const char *network = arena_printf("%u.%u.%u.%u/%u", bytes[0], bytes[1], bytes[2], bytes[3],
                                       rule->prefix - MAPPED_PREFIX);
    if (rule->port == ALLOW_WEB_PORTS)
        LIST_APPEND(*entries, arena_printf("%s/80,%s/443", network, network));
    else
        LIST_APPEND(*entries, arena_printf("%s/%u", network, rule->port));
}

static int plan_allow(const struct engine_request *request, struct engine_needs *needs)
{
    string_list loopback = {0};
    allow_list rules = {0};

    if (allow_parse_list(request->policy->allow, &rules) < 0)
        return -1;
    FOR_EACH(rule, rules)
        add_host_loopback(rule, &loopback);
    set(needs, MICROVM_HOST_LOOPBACK, text_join(loopback, ","));
    return 0;
}

/* The launcher listens in the workload's place, on the loopback that the gateway dials. With
 * network=engine there is no gateway, so it listens where that would have. */
static int plan_ingress(const struct engine_request *request, struct engine_needs *needs)
{
    bool behind_gateway = request->policy->network == NETWORK_ISOLATED;
    string_list listeners = {0};
    struct ingress_rule rule;

    FOR_EACH(entry, request->policy->ingress) {
        if (!ingress_parse(*entry, &rule))
            return error_new("ingress cannot have \"%.80s\"", *entry);

        const char *address =
            behind_gateway || request->facts->made_by_try ? "127.0.0.1" : "0.0.0.0";
        uint16_t port = behind_gateway ? rule.port : rule.host_port;

        if (!behind_gateway && rule.has_address)
            address = address_format(&rule.address);
        add_once(&listeners, arena_printf("%s/%u/%u", address, port, rule.port));
        if (port < LOWEST_USER_PORT)
            add_once(&needs->capabilities, "CAP_NET_BIND_SERVICE");
    }
    if (listeners.count >= MUX_OTHERS)
        return error_new("isolation=microvm takes at most %d ports in ingress", MUX_OTHERS - 1);
    set(needs, MICROVM_LISTENERS, text_join(listeners, ","));
    return 0;
}

static int plan(const struct engine_request *request, struct engine_needs *needs)
{
    if (plan_accelerator(request, needs) < 0 || plan_programs(request, needs) < 0 ||
        plan_guest_files(request, needs) < 0)
        return -1;
    plan_resources(request, needs);
    plan_privileges(request, needs);
    return plan_allow(request, needs) < 0 ? -1 : plan_ingress(request, needs);
}

static const struct support_entry keys[] = {{"memory", SUPPORT_GUEST, NULL},
                                            {"pids", SUPPORT_GUEST, NULL},
                                            {"open-files", SUPPORT_GUEST, NULL},
                                            {"file-size", SUPPORT_GUEST, NULL},
                                            {"privileges", SUPPORT_GUEST, NULL},
                                            {"exec-timeout", SUPPORT_GUEST, NULL},
                                            {0}};

static const struct support_entry commands[] = {{"exec", SUPPORT_GUEST, NULL},
                                                {"cell", SUPPORT_GUEST, NULL},
                                                {"checkpoint", SUPPORT_NONE, NULL},
                                                {"restore", SUPPORT_NONE, NULL},
                                                {0}};

const struct isolation microvm_isolation = {
    .name = "microvm",
    .keys = keys,
    .commands = commands,
    .settings = (const char *const[]){"accelerator", "qemu", "virtiofsd", "firmware",
                                      MICROVM_FILES_SETTING, NULL},
    .has_guest = true,
    .plan = plan,
};
