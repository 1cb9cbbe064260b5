#include "oci/process.h"

#include <linux/ioprio.h>
#include <linux/sched.h>
#include <string.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/text.h"

// clang-format off
#define NAMED(constant) {#constant, constant}

const struct word oci_rlimit_types[] = {
    NAMED(RLIMIT_AS), NAMED(RLIMIT_CORE), NAMED(RLIMIT_CPU), NAMED(RLIMIT_DATA),
    NAMED(RLIMIT_FSIZE), NAMED(RLIMIT_LOCKS), NAMED(RLIMIT_MEMLOCK), NAMED(RLIMIT_MSGQUEUE),
    NAMED(RLIMIT_NICE), NAMED(RLIMIT_NOFILE), NAMED(RLIMIT_NPROC), NAMED(RLIMIT_RSS),
    NAMED(RLIMIT_RTPRIO), NAMED(RLIMIT_RTTIME), NAMED(RLIMIT_SIGPENDING), NAMED(RLIMIT_STACK), {0}};

static const struct word scheduler_policies[] = {
    {"SCHED_OTHER", SCHED_NORMAL}, NAMED(SCHED_FIFO), NAMED(SCHED_RR), NAMED(SCHED_BATCH),
    {"SCHED_ISO", 4}, NAMED(SCHED_IDLE), NAMED(SCHED_DEADLINE), {0}};

static const struct word scheduler_flags[] = {
    NAMED(SCHED_FLAG_RESET_ON_FORK), NAMED(SCHED_FLAG_RECLAIM), NAMED(SCHED_FLAG_DL_OVERRUN),
    NAMED(SCHED_FLAG_KEEP_POLICY), NAMED(SCHED_FLAG_KEEP_PARAMS), NAMED(SCHED_FLAG_UTIL_CLAMP_MIN),
    NAMED(SCHED_FLAG_UTIL_CLAMP_MAX), {0}};

static const struct word io_classes[] = {
    NAMED(IOPRIO_CLASS_RT), NAMED(IOPRIO_CLASS_BE), NAMED(IOPRIO_CLASS_IDLE), {0}};

#define AN_ID AN_INTEGER(uint32_t, 0, OCI_ID_MAX)

#define THIS struct oci_user
static const struct schema user = STRUCT(
    FIELD("uid", uid, AN_ID),
    FIELD("gid", gid, AN_ID),
    FIELD("umask", umask, AN_OPTIONAL(AN_INTEGER(uint64_t, 0, 0777))),
    FIELD("additionalGids", additional_gids, LIST_OF(AN_ID)));
#undef THIS

#define THIS struct oci_capabilities
static const struct schema capabilities = STRUCT(
    FIELD("bounding", bounding, &schema_strings),
    FIELD("effective", effective, &schema_strings),
    FIELD("inheritable", inheritable, &schema_strings),
    FIELD("permitted", permitted, &schema_strings),
    FIELD("ambient", ambient, &schema_strings));
#undef THIS

#define THIS struct oci_rlimit
static const struct schema rlimit = STRUCT(
    REQUIRED("type", type, A_WORD(oci_rlimit_types)),
    REQUIRED("hard", hard, &schema_uint64),
    REQUIRED("soft", soft, &schema_uint64));
#undef THIS

#define THIS struct oci_console_size
static const struct schema console_size = STRUCT(
    REQUIRED("height", height, AN_INTEGER(uint32_t, 0, UINT16_MAX)),
    REQUIRED("width", width, AN_INTEGER(uint32_t, 0, UINT16_MAX)));
#undef THIS

#define THIS struct oci_scheduler
static const struct schema scheduler = STRUCT(
    REQUIRED("policy", policy, A_WORD(scheduler_policies)),
    FIELD("nice", nice, AN_INTEGER(int32_t, -20, 19)),
    FIELD("priority", priority, AN_INTEGER(int32_t, 0, 99)),
    FIELD("flags", flags, FLAGS_OF(scheduler_flags)),
    FIELD("runtime", runtime, &schema_uint64),
    FIELD("deadline", deadline, &schema_uint64),
    FIELD("period", period, &schema_uint64));
#undef THIS

#define THIS struct oci_io_priority
static const struct schema io_priority = STRUCT(
    REQUIRED("class", class, A_WORD(io_classes)),
    FIELD("priority", priority, AN_INTEGER(uint32_t, 0, 7)));
#undef THIS

#define THIS struct oci_cpu_affinity
static const struct schema cpu_affinity = STRUCT(
    FIELD("initial", initial, &schema_string),
    FIELD("final", final, &schema_string));
#undef THIS

#define THIS struct oci_process
const struct schema oci_process_schema = STRUCT(
    FIELD("terminal", terminal, &schema_bool),
    FIELD("consoleSize", console_size, POINTER_TO(&console_size)),
    FIELD("user", user, &user),
    FIELD("args", args, &schema_strings),
    FIELD("env", env, &schema_strings),
    REQUIRED("cwd", cwd, &schema_string),
    FIELD("capabilities", capabilities, POINTER_TO(&capabilities)),
    FIELD("rlimits", rlimits, LIST_OF(&rlimit)),
    FIELD("noNewPrivileges", no_new_privileges, &schema_bool),
    FIELD("apparmorProfile", apparmor_profile, &schema_string),
    FIELD("oomScoreAdj", oom_score_adj, AN_OPTIONAL(AN_INTEGER(int64_t, -1000, 1000))),
    FIELD("scheduler", scheduler, POINTER_TO(&scheduler)),
    FIELD("selinuxLabel", selinux_label, &schema_string),
    FIELD("ioPriority", io_priority, POINTER_TO(&io_priority)),
    FIELD("execCPUAffinity", exec_cpu_affinity, &cpu_affinity));
#undef THIS
// clang-format on

static int validate_rlimits(const struct oci_process *process)
{
    uint32_t seen = 0;

    FOR_EACH(limit, process->rlimits) {
        const char *name = word_name(oci_rlimit_types, limit->type);

        if (seen & 1U << limit->type)
            return error_new("rlimits: %s is listed twice: keep one", name);
        if (limit->soft > limit->hard)
            return error_new("rlimits: %s has soft above hard: lower soft", name);
        seen |= 1U << limit->type;
    }
    return 0;
}

int oci_process_validate(const struct oci_process *process)
{
    if (process->args.count == 0 || text_empty(process->args.items[0]))
        return error_new("args: must not be empty: name the program to run");
    if (*process->cwd != '/')
        return error_new("cwd: \"%s\" must be an absolute path", process->cwd);
    /* The entry itself is not shown: it may be a secret. */
    FOR_EACH(variable, process->env)
        if (**variable == '=' || !strchr(*variable, '='))
            return error_new("env[%td]: must be NAME=VALUE", variable - process->env.items);
    return validate_rlimits(process);
}
