#include "cgroup/devices.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "cgroup/systemd.h"
#include "cgroup/tree.h"

enum {
    READ = BPF_DEVCG_ACC_READ,
    WRITE = BPF_DEVCG_ACC_WRITE,
    MKNOD = BPF_DEVCG_ACC_MKNOD,
    ALL = READ | WRITE | MKNOD,
};

static const struct device_range always_allowed[] = {
    {'c', MKNOD, DEVICE_ANY, DEVICE_ANY}, /* a node that can't be opened is harmless */
    {'b', MKNOD, DEVICE_ANY, DEVICE_ANY},
    {'c', ALL, 1, 3},            /* null */
    {'c', ALL, 1, 5},            /* zero */
    {'c', ALL, 1, 7},            /* full */
    {'c', ALL, 1, 8},            /* random */
    {'c', ALL, 1, 9},            /* urandom */
    {'c', ALL, 5, 0},            /* tty */
    {'c', ALL, 5, 2},            /* ptmx */
    {'c', ALL, 136, DEVICE_ANY}, /* pts */
    {'c', ALL, 10, 200},         /* net/tun, which runc's users count on */
};

const char *device_access_text(uint32_t access)
{
    return arena_printf("%s%s%s", access & READ ? "r" : "", access & WRITE ? "w" : "",
                        access & MKNOD ? "m" : "");
}

static const char *number_text(int64_t number)
{
    return number == DEVICE_ANY ? "*" : arena_printf("%" PRId64, number);
}

static const char *range_text(const struct device_range *range)
{
    return arena_printf("%c %s:%s %s", range->type, number_text(range->major),
                        number_text(range->minor), device_access_text(range->access));
}

static bool covers(const struct device_range *wide, const struct device_range *narrow)
{
    return wide->type == narrow->type &&
           (wide->major == DEVICE_ANY || wide->major == narrow->major) &&
           (wide->minor == DEVICE_ANY || wide->minor == narrow->minor);
}

static bool numbers_meet(int64_t left, int64_t right)
{
    return left == right || left == DEVICE_ANY || right == DEVICE_ANY;
}

static void add_exception(struct device_policy *policy, const struct device_range *range)
{
    FOR_EACH(exception, policy->exceptions) {
        if (covers(range, exception) && covers(exception, range)) {
            exception->access |= range->access;
            return;
        }
    }
    LIST_APPEND(policy->exceptions, *range);
}

static int remove_exceptions(struct device_policy *policy, const struct device_range *range)
{
    size_t kept = 0;

    FOR_EACH(exception, policy->exceptions) {
        if (covers(range, exception))
            exception->access &= ~range->access;
        /* v1 would ignore such a rule, and leave open what it was meant to close. */
        if (exception->type == range->type && exception->access & range->access &&
            numbers_meet(exception->major, range->major) &&
            numbers_meet(exception->minor, range->minor))
            return error_new("\"%s\" cannot be cut out of the wider rule \"%s\": narrow that one",
                             range_text(range), range_text(exception));
        if (exception->access)
            policy->exceptions.items[kept++] = *exception;
    }
    policy->exceptions.count = kept;
    return 0;
}

static int play(struct device_policy *policy, bool allow, const struct device_range *range)
{
    if (allow == policy->allow)
        return remove_exceptions(policy, range);
    add_exception(policy, range);
    return 0;
}

static int play_rule(struct device_policy *policy, const struct oci_device_rule *rule)
{
    const char *access = text_empty(rule->access) ? "rwm" : rule->access;
    bool both_types = text_empty(rule->type) || *rule->type == 'a';
    struct device_range range = {
        .major = rule->major.set ? rule->major.value : DEVICE_ANY,
        .minor = rule->minor.set ? rule->minor.value : DEVICE_ANY,
        .access = (strchr(access, 'r') ? READ : 0) | (strchr(access, 'w') ? WRITE : 0) |
                  (strchr(access, 'm') ? MKNOD : 0),
    };

    if (both_types && range.major == DEVICE_ANY && range.minor == DEVICE_ANY &&
        range.access == ALL) {
        *policy = (struct device_policy){.allow = rule->allow};
        return 0;
    }
    for (const char *type = both_types ? "bc" : rule->type; *type; type++) {
        range.type = *type;
        if (play(policy, rule->allow, &range) < 0)
            return -1;
    }
    return 0;
}

int device_policy_build(const struct oci_resources *resources, struct device_policy *policy)
{
    *policy = (struct device_policy){0};
    FOR_EACH(rule, resources->devices)
        if (play_rule(policy, rule) < 0)
            return error_wrap("linux.resources.devices[%td]", rule - resources->devices.items);
    FOR_EACH_IN_ARRAY(range, always_allowed)
        if (play(policy, true, range) < 0)
            return error_wrap("linux.resources.devices");
    return 0;
}

static int write_v1(const char *folder, const struct device_policy *policy)
{
    const char *rule_file = policy->allow ? "devices.allow" : "devices.deny";
    const char *path = arena_printf("%s/devices.%s", folder, policy->allow ? "deny" : "allow");

    if (control_write(folder, rule_file, "a") < 0)
        return -1;

    OWNED_FD int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno("open %s", path);
    FOR_EACH(exception, policy->exceptions) {
        const char *line = range_text(exception);

        if (write(fd, line, strlen(line)) < 0)
            return error_errno("write \"%s\" to %s", line, path);
    }
    return 0;
}

int cgroup_restrict_devices(const struct cgroup *cgroup, const struct oci_resources *resources)
{
    const char *folder = cgroup_folder(cgroup, "devices");
    struct device_policy policy;

    if (device_policy_build(resources, &policy) < 0)
        return -1;
    /* Only the host's root can set rules, and only its containers can make nodes. */
    if (geteuid() != 0 || process_in_user_namespace())
        return 0;
    if (!folder)
        return error_new("cannot restrict devices: mount the devices cgroup controller");
    if (cgroup->unit && systemd_keep_devices(cgroup, &policy) < 0)
        return -1;
    return cgroup->layout == CGROUP_V1 ? write_v1(folder, &policy)
                                       : device_filter_attach(folder, &policy);
}
