/* `privileges`: what it takes away, and the configs that it refuses. */
#include <sched.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "backend/host_facts.h"
#include "base/file.h"
#include "conformance/unit/policy_test.h"

#define DEVICES(json) .config = "{'linux': {'resources': {'devices': [" json "]}}}"
#define MAPS(json) "'uidMappings': [" json "], 'gidMappings': [" json "]"

/* Applies the default policy with what this machine really says of the config's paths. */
static int apply_here(const char *config)
{
    struct sandbox *sandbox = RESOLVED(.config = config);

    assert_ok(host_facts_gather(&sandbox->config, &(struct cgroup){0}, &sandbox->facts));
    sandbox->facts.memory_controller = sandbox->facts.cpu_controller = true;
    sandbox->facts.pids_controller = true;
    return apply(sandbox);
}

static int bind_here(const char *source, const char *options)
{
    return apply_here(arena_printf(
        "{'mounts': [{'destination': '/mnt', 'source': '%s', 'options': [%s]}]}", source, options));
}

TEST(reduced_takes_two_capabilities_and_dropped_takes_all)
{
    const struct oci_process *reduced = APPLIED(0)->config.process;
    const struct oci_process *dropped = APPLIED(.set = "privileges=dropped")->config.process;
    const struct sandbox *engine = APPLIED(.set = "privileges=engine");

    assert_true(reduced->no_new_privileges && dropped->no_new_privileges);
    assert_string_equal(text_join(reduced->capabilities->bounding, " "), "CAP_CHOWN");
    assert_string_equal(text_join(reduced->capabilities->effective, " "), "CAP_CHOWN");
    assert_int_equal(reduced->user.uid, 0);
    assert_memory_equal(dropped->capabilities, &(struct oci_capabilities){0},
                        sizeof(struct oci_capabilities));
    assert_int_equal(engine->config.process->capabilities->bounding.count, 3);
    assert_false(engine->config.process->no_new_privileges || engine->plan.filter);
}

static void assert_runs_as(struct sandbox *sandbox, uint32_t uid, uint32_t gid, size_t groups)
{
    assert_ok(apply(sandbox));
    assert_int_equal(sandbox->config.process->user.uid, uid);
    assert_int_equal(sandbox->config.process->user.gid, gid);
    assert_int_equal(sandbox->config.process->user.additional_gids.count, groups);
}

#define STRICT(json) RESOLVED(.profile = "strict", .config = json)

TEST(dropped_moves_only_the_hosts_root)
{
    struct sandbox *rootless = STRICT("{}");

    assert_runs_as(STRICT("{'process': {'user': {'additionalGids': [0, 5]}}}"), 65534, 65534, 1);
    assert_runs_as(STRICT("{'process': {'user': {'uid': 1000, 'gid': 0}}}"), 1000, 65534, 0);
    assert_runs_as(STRICT("{'linux': {" MAPS("{'containerID': 0, 'hostID': 9, 'size': 9}") "}}"), 0,
                   0, 0);
    assert_refused(
        apply(STRICT("{'linux': {" MAPS("{'containerID': 0, 'hostID': 0, 'size': 9}") "}}")),
        "65534", "map it");
    LIST_APPEND(rootless->facts.own_uids, (struct oci_id_mapping){0, 1000, 1});
    rootless->facts.own_gids = rootless->facts.own_uids;
    assert_runs_as(rootless, 0, 0, 0);
}

TEST(a_capability_outside_dockers_set_is_refused)
{
#define ADMIN .config = "{'process': {'capabilities': {'inheritable': ['CAP_SYS_ADMIN']}}}"
    assert_refused(APPLY(ADMIN), "privileges=reduced", "CAP_SYS_ADMIN", "--set privileges=engine");
    assert_refused(APPLY(ADMIN, .profile = "strict"), "privileges=dropped");
    assert_ok(APPLY(ADMIN, .set = "privileges=engine"));
}

TEST(the_hosts_pid_and_mount_namespaces_are_refused)
{
    assert_refused(apply_here("{'linux': {'namespaces': [{'type': 'mount'}]}}"), "host's pid");
    assert_refused(apply_here("{'linux': {'namespaces': [{'type': 'pid'}]}}"), "host's mount");
    assert_refused(apply_here("{'linux': {'namespaces': [{'type': 'mount'},"
                              " {'type': 'pid', 'path': '/proc/self/ns/pid'}]}}"),
                   "host's pid");
    assert_refused(apply_here("{'linux': {'namespaces': [{'type': 'pid'},"
                              " {'type': 'mount', 'path': '/proc/thread-self/ns/mnt'}]}}"),
                   "host's mount");
    assert_ok(apply_here("{'linux': {'namespaces': [{'type': 'pid'}, {'type': 'mount'},"
                         " {'type': 'network', 'path': '/proc/self/ns/net'}]}}"));
}

TEST(a_rule_for_all_devices_is_refused)
{
    assert_refused(APPLY(DEVICES("{'allow': false}, {'allow': true, 'access': 'rwm'}")),
                   "devices[1]", "all devices");
    assert_refused(APPLY(DEVICES("{'allow': true, 'type': 'b', 'major': -1, 'access': 'r'}")),
                   "all devices");
    assert_refused(APPLY(DEVICES("{'allow': true}, {'allow': false, 'access': 'm'}")),
                   "devices[0]");
    assert_ok(APPLY(DEVICES("{'allow': true}, {'allow': false, 'access': 'rwm'}")));
    assert_ok(APPLY(DEVICES("{'allow': true, 'type': 'c', 'access': 'm'},"
                            "{'allow': true, 'type': 'c', 'major': 136, 'access': 'rwm'}")));
}

TEST(a_writable_cgroup_tree_is_refused)
{
#define CGROUP(options) \
    .config = "{'mounts': [{'destination': '/c', 'type': 'cgroup', 'options': [" options "]}]}"
    assert_refused(APPLY(CGROUP("'nosuid'")), "mounts[0]", "writable cgroup tree");
    assert_refused(APPLY(CGROUP("'ro', 'rw'")), "writable cgroup tree");
    assert_ok(APPLY(CGROUP("'rw', 'ro'")));
    assert_refused(bind_here("/sys/fs/cgroup", "'rbind'"), "writable cgroup tree");
    assert_refused(bind_here("/sys", "'rbind', 'ro', 'rrw'"), "writable cgroup tree");
    assert_refused(bind_here("/sys", "'rbind'"), "writable cgroup tree");
    assert_ok(bind_here("/sys", "'rbind', 'ro'"));
    assert_ok(bind_here("/sys", "'rbind', 'rro'"));
}

TEST(the_hosts_root_is_refused_by_any_path)
{
    assert_refused(bind_here("/", "'rbind', 'ro'"), "mounts[0]", "host's root");
    assert_refused(bind_here("/usr/..", "'bind'"), "host's root");
    assert_refused(bind_here("/proc/self/root", "'bind'"), "host's root");
    assert_refused(apply_here("{'root': {'path': '/'}}"), "root.path", "host's root");
    assert_ok(bind_here("/usr", "'rbind'"));
}

TEST(an_engines_socket_and_the_folders_above_it_are_refused)
{
    char folder[] = "/tmp/agentsbx-test.XXXXXX";
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    OWNED_FD int engine = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    assert_non_null(mkdtemp(folder));
    const char *inner = arena_printf("%s/inner", folder), *link = arena_printf("%s/link", folder);
    assert_int_equal(mkdir(inner, 0700), 0);
    assert_ok(bind_here(folder, "'rbind'"));
    stpcpy(stpcpy(address.sun_path, inner), "/docker.sock");
    assert_int_equal(bind(engine, (struct sockaddr *)&address, sizeof(address)), 0);
    assert_int_equal(symlink(address.sun_path, link), 0);
    assert_refused(bind_here(address.sun_path, "'bind', 'ro'"), "engine's socket");
    assert_refused(bind_here(link, "'bind'"), address.sun_path);
    assert_refused(bind_here(folder, "'rbind'"), address.sun_path);
    assert_ok(dir_remove(AT_FDCWD, folder));
    assert_refused(bind_here("/run", "'rbind'"), "/run/docker.sock");
}

TEST(only_stop_related_systemd_properties_are_kept)
{
#define PROPERTIES \
    .annotations = "org.systemd.property.KillSignal=15 org.systemd.property.Delegate=true a=b " \
                   "org.systemd.property.TimeoutStopUSec=1 org.systemd.property.MemoryMax=1"
    assert_encodes(&schema_string_map, &APPLIED(PROPERTIES)->config.annotations,
                   "{'org.systemd.property.KillSignal': '15', 'a': 'b',"
                   " 'org.systemd.property.TimeoutStopUSec': '1'}");
    assert_encodes(&schema_string_map,
                   &APPLIED(.annotations = "org.systemd.property.After=crio "
                                           "org.systemd.property.Wants=other "
                                           "org.systemd.property.DefaultDependencies=true")
                        ->config.annotations,
                   "{'org.systemd.property.After': 'crio', "
                   "'org.systemd.property.DefaultDependencies': 'true'}");
    assert_int_equal(APPLIED(PROPERTIES, .profile = "minimal")->config.annotations.count, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reduced_takes_two_capabilities_and_dropped_takes_all),
        cmocka_unit_test(dropped_moves_only_the_hosts_root),
        cmocka_unit_test(a_capability_outside_dockers_set_is_refused),
        cmocka_unit_test(the_hosts_pid_and_mount_namespaces_are_refused),
        cmocka_unit_test(a_rule_for_all_devices_is_refused),
        cmocka_unit_test(a_writable_cgroup_tree_is_refused),
        cmocka_unit_test(the_hosts_root_is_refused_by_any_path),
        cmocka_unit_test(an_engines_socket_and_the_folders_above_it_are_refused),
        cmocka_unit_test(only_stop_related_systemd_properties_are_kept),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
