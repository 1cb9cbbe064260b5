/* Decoding, validating and encoding config.json. */
#include <sched.h>
#include <sys/stat.h>

#include "base/text.h"
#include "oci/config.h"
#include "test.h"

static struct oci_config config;

static int parse(const char *members)
{
    const char *text =
        quoted(arena_printf("{'ociVersion':'1.3.0','root':{'path':'rootfs'},%s}", members));

    return oci_config_parse(text, strlen(text), &config);
}

#define PROCESS(members) "'process':{'args':['sh'],'cwd':'/'," members "}"
#define LINUX(members) "'linux':{" members "}"
#define SECCOMP(members) LINUX("'seccomp':{'defaultAction':'SCMP_ACT_ALLOW'," members "}")
#define WITH(type, members) LINUX("'namespaces':[{'type':'" type "'}]," members)

static const char EVERY_SECTION[] =
    "'process':{'terminal':true,'consoleSize':{'height':1,'width':2},'args':['sh'],'cwd':'/',"
    "'user':{'uid':3,'gid':4,'umask':0,'additionalGids':[5]},'oomScoreAdj':0,"
    "'selinuxLabel':'system_u:system_r:container_t:s0',"
    "'rlimits':[{'type':'RLIMIT_CORE','soft':0,'hard':18446744073709551615}]},"
    "'mounts':[{'destination':'/a','source':'/b','options':['rbind']}],"
    "'hooks':{'poststop':[{'path':'/c','timeout':6}]},'annotations':{'d':''},"
    "'linux':{'namespaces':[{'type':'time'},{'type':'network','path':'/e'}],"
    "'timeOffsets':{'boottime':{'secs':-7}},'netDevices':{'eth0':{'name':'f'}},"
    "'devices':[{'path':'/dev/g','type':'b','major':8,'minor':9}],"
    "'resources':{'pids':{'limit':0},'memory':{'swap':-1},'unified':{'io.max':'h'}},"
    "'intelRdt':{'closID':'i'},'mountLabel':'j'}";

static void assert_every_section(void)
{
    assert_int_equal(config.process->console_size->width, 2);
    assert_int_equal(config.process->user.additional_gids.items[0], 5);
    assert_true(config.process->user.umask.set && config.process->oom_score_adj.set);
    assert_true(config.process->rlimits.items[0].hard == UINT64_MAX);
    assert_string_equal(config.process->selinux_label, "system_u:system_r:container_t:s0");
    assert_true(oci_mount_is_bind(&config.mounts.items[0]));
    assert_int_equal(config.hooks.poststop.items[0].timeout, 6);
    assert_string_equal(string_map_get(config.annotations, "d"), "");
    assert_int_equal(oci_new_namespaces(&config), CLONE_NEWTIME);
    assert_string_equal(oci_namespace_find(&config, CLONE_NEWNET)->path, "/e");
    assert_int_equal(config.linux.time_offsets.items[0].offset.secs, -7);
    assert_string_equal(config.linux.net_devices.items[0].inside.name, "f");
    assert_int_equal(config.linux.devices.items[0].type, S_IFBLK);
    assert_true(config.linux.resources.pids.limit.set && !config.linux.resources.memory.limit.set);
    assert_int_equal(config.linux.resources.memory.swap.value, -1);
    assert_string_equal(config.linux.intel_rdt->clos_id, "i");
    assert_string_equal(config.linux.mount_label, "j");
}

TEST(every_section_decodes_and_survives_encoding)
{
    assert_ok(parse(EVERY_SECTION));
    assert_every_section();

    const char *text = json_format(schema_encode(&oci_config_schema, &config), true);
    assert_ok(oci_config_parse(text, strlen(text), &config));
    assert_every_section();
}

TEST(null_is_absent_and_unknown_members_are_ignored)
{
    assert_ok(parse("'process':null,'mounts':null,'windows':{'a':1},'linux':{'future':[{}]}"));
    assert_null(config.process);
    assert_int_equal(config.mounts.count, 0);
}

TEST(each_fault_names_its_field)
{
    static const struct pair faults[] = {
        {"'hostname':1", "hostname: must be a string, not a number"},
        {"'annotations':{'a':1}", "annotations.a: must be a string"},
        {"'annotations':{'':'a'}", "annotations: a key is empty"},
        {"'mounts':[null]", "mounts[0]: must be an object"},
        {"'mounts':[{'destination':'/a'},{}]", "mounts[1].destination is missing"},
        {"'mounts':[{'destination':'/a','type':'bind'}]", "mounts[0].source"},
        {"'process':{'args':['sh']}", "process.cwd is missing"},
        {PROCESS("'terminal':'yes'"), "process.terminal"},
        {PROCESS("'env':['=a']"), "process.env[0]"},
        {PROCESS("'oomScoreAdj':1001"), "process.oomScoreAdj"},
        {PROCESS("'user':{'additionalGids':[1,-1]}"), "process.user.additionalGids[1]"},
        {PROCESS("'user':{'gid':4294967295}"), "process.user.gid"},
        {PROCESS("'user':{'uid':1e3}"), "process.user.uid"},
        {PROCESS("'scheduler':{'policy':'SCHED_OTHER','flags':['X']}"), "process.scheduler.flags"},
        {LINUX("'namespaces':[{'type':'pid','path':'a'}]"), "linux.namespaces[0].path"},
        {LINUX("'maskedPaths':['/a']"), "linux.maskedPaths: needs a mount namespace"},
        {WITH("user", "'uidMappings':[]"), "linux.uidMappings"},
        {WITH("time", "'timeOffsets':{'realtime':{}}"), "linux.timeOffsets"},
        {WITH("network", "'netDevices':{'a/b':{}}"), "linux.netDevices.a/b"},
        {WITH("network", "'sysctl':{'net/../kernel/panic':'1'}"), "linux.sysctl"},
        {LINUX("'intelRdt':{'closID':'../a'}"), "linux.intelRdt.closID"},
        {LINUX("'memoryPolicy':{'mode':'X'}"), "linux.memoryPolicy.mode"},
        {LINUX("'resources':{'memory':{'limit':'1g'}}"), "linux.resources.memory.limit"},
        {LINUX("'resources':{'unified':{'../a':'1'}}"), "linux.resources.unified"},
        {SECCOMP("'architectures':['X']"), "linux.seccomp.architectures[0]"},
        {SECCOMP("'syscalls':[{'names':['read'],'action':'SCMP_ACT_ERRNO','args':"
                 "[{'index':6,'value':0,'op':'SCMP_CMP_EQ'}]}]"),
         "linux.seccomp.syscalls[0].args[0].index"},
    };

    FOR_EACH_IN_ARRAY(fault, faults) {
        if (parse(fault->key) == 0)
            fail_msg("accepted: %s", fault->key);
        assert_refused(parse(fault->key), fault->value);
    }
}

TEST(ids_map_through_their_own_range_alone)
{
    uint32_t host = 0;

    assert_ok(parse(WITH("user", "'gidMappings':[{'containerID':0,'hostID':7,'size':1}],"
                                 "'uidMappings':[{'containerID':0,'hostID':1000,'size':1},"
                                 "{'containerID':10,'hostID':5000,'size':5}]")));
    assert_true(oci_id_to_host(config.linux.uid_mappings, 14, &host));
    assert_int_equal(host, 5004);
    assert_false(oci_id_to_host(config.linux.uid_mappings, 9, &host));
    assert_false(oci_id_to_host(config.linux.uid_mappings, 15, &host));
}

TEST(a_sysctl_has_two_spellings_and_one_owner)
{
    assert_string_equal(oci_sysctl_path("net.ipv4.conf.eth0/1.x"), "net/ipv4/conf/eth0.1/x");
    assert_string_equal(oci_sysctl_path("net/ipv4/conf/eth0.1/x"), "net/ipv4/conf/eth0.1/x");
    assert_int_equal(oci_sysctl_namespace("kernel.shmmax"), CLONE_NEWIPC);
    assert_int_equal(oci_sysctl_namespace("kernel.core_pattern"), 0);
    assert_int_equal(oci_sysctl_namespace("net.//.kernel.panic"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_section_decodes_and_survives_encoding),
        cmocka_unit_test(null_is_absent_and_unknown_members_are_ignored),
        cmocka_unit_test(each_fault_names_its_field),
        cmocka_unit_test(ids_map_through_their_own_range_alone),
        cmocka_unit_test(a_sysctl_has_two_spellings_and_one_owner),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
