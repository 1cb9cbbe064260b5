#!/usr/bin/env bats
# Bad configs get one line that names the file and the field, and nothing is left.
# The decoder's own cases are in unit/oci_config.c.

load helpers

# Reads lines of "PIECE FILTER": each edit is refused with the piece in the message.
refuse_each() {
    local piece filter
    while read -r piece filter; do
        reset_config
        config "$filter"
        assert_refused "$@" "$piece" </dev/null || fail "for: $filter"
    done
}

@test "a config that is missing, or is no JSON object, is named" {
    for text in '' '{' '[]' '{"ociVersion": "1.0.0",}' $'\xff\xfe'; do
        printf '%s' "$text" >"$BUNDLE/config.json"
        assert_refused config.json
    done
    rm "$BUNDLE/config.json"
    assert_refused config.json
    run sbx create --bundle missing "$ID"
    assert_error missing
}

# bats test_tags=own
@test "a config past the limits on size or depth is refused" {
    printf '%.0s[' {1..100000} >"$BUNDLE/config.json"
    assert_refused config.json
    truncate --size 1T "$BUNDLE/config.json"
    assert_refused config.json
}

@test "a wrong type or range names the field" {
    refuse_each config.json <<'END'
process.args .process.args = "sh"
process.args .process.args = []
process.cwd .process.cwd = "relative"
process.user.uid .process.user.uid = "root"
process.user.uid .process.user.uid = -1
process.user.uid .process.user.uid = 4294967296
process.user.gid .process.user.gid = 0.5
process.env[1] .process.env += ["NO_VALUE"]
process.rlimits[0].type .process.rlimits = [{type: "RLIMIT_NOPE", soft: 1, hard: 1}]
process.scheduler.policy .process.scheduler.policy = "SCHED_NOPE"
process.ioPriority.priority .process.ioPriority = {class: "IOPRIO_CLASS_BE", priority: 8}
root del(.root)
linux.namespaces[0].type .linux.namespaces[0].type = "nope"
linux.rootfsPropagation .linux.rootfsPropagation = "nope"
linux.seccomp.defaultAction .linux.seccomp.defaultAction = "SCMP_ACT_NOPE"
linux.personality.domain .linux.personality.domain = "NOPE"
linux.devices[0].type .linux.devices = [{path: "/dev/x", type: "x", major: 1, minor: 3}]
END
}

@test "a setting that would land on the host is refused" {
    refuse_each config.json <<'END'
hostname .linux.namespaces -= [{type: "uts"}]
linux.sysctl .linux.sysctl["vm.no_such_setting"] = "1"
linux.sysctl .linux.sysctl["net.ipv4.ip_forward"] = "1" | .linux.namespaces -= [{type: "network"}]
linux.namespaces .linux.namespaces += [{type: "pid"}]
linux.timeOffsets .linux.timeOffsets.boottime.secs = 1
END
}

# bats test_tags=own
@test "what the spec forbids is refused, though runc lets it pass" {
    refuse_each config.json <<'END'
ociVersion .ociVersion = "2.0.0"
process.rlimits .process.rlimits = [range(2) | {type: "RLIMIT_CORE", soft: 0, hard: 0}]
process.user.uid .process.user.uid = 4294967295
hooks.poststop[0].path .hooks.poststop = [{path: "true"}]
hooks.poststop[0].timeout .hooks.poststop = [{path: "/bin/true", timeout: 0}]
END
}

# bats test_tags=vm
@test "a failure at any step of the set-up names its cause and leaves nothing" {
    refuse_each <<'END'
nowhere .root.path = "nowhere"
/nowhere .linux.namespaces[2].path = "/nowhere"
/nowhere .mounts += [{destination: "/mnt", source: "/nowhere", options: ["bind"]}]
/mnt .mounts += [{destination: "/mnt", type: "nosuchfs", source: "none"}]
no_such .linux.sysctl["net.ipv4.no_such"] = "1"
/etc/passwd .process.cwd = "/etc/passwd"
RLIMIT_NOFILE .process.rlimits = [{type: "RLIMIT_NOFILE", soft: 200, hard: 100}]
END
}

@test "a pid file that cannot be written fails create, and leaves nothing" {
    run sbx create --bundle "$BUNDLE" --pid-file /nowhere/pid "$ID"
    assert_error /nowhere
    assert_nothing_left
}

@test "unknown fields, and the sections of other systems, are ignored" {
    config '.future = {a: [1]} | .process.future = 1 | .linux.future = null | .mounts[0].future = ""'
    config '.solaris = {milestone: "x"}'
    workload echo ran
    run -0 sbx_run
    assert_lines ran
}
