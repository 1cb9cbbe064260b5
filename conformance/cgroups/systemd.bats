#!/usr/bin/env bats
# bats file_tags=systemd
load ../lib/harness
load cgroups
PROFILE=off

manager() {
    if ((EUID == 0)); then systemctl "$@"; else systemctl --user "$@"; fi
}

@test "the container is a scope with the annotations' properties, and delete frees its name" {
    local unit=agentsbx-$ID.scope
    config ".linux.cgroupsPath = \"tests-deep.slice:agentsbx:$ID\""
    annotate org.systemd.property.TimeoutStopSec 7
    annotate org.systemd.property.Description "'my box'"
    start_idle
    find_folder freezer
    assert_matches "$FOLDER" "/tests.slice/tests-deep.slice/$unit\$"
    run -0 manager show -p Delegate,TimeoutStopUSec,Description "$unit"
    assert_contains "$output" Delegate=yes TimeoutStopUSec=7s 'Description=my box'
    sbx delete --force "$ID"
    assert_equal "$(manager show -p LoadState "$unit")" LoadState=not-found
    workload true
    sbx_run
}

@test "limits, and updates to them, outlast a reload" {
    resources "{memory: {limit: $((64 * MIB)), swap: $((96 * MIB))},
        cpu: {shares: 512, quota: 25000, period: 50000, cpus: \"0\"}, pids: {limit: 20}}"
    start_idle
    sbx update --memory 80m --memory-swap 96m --pids-limit 30 "$ID"
    manager daemon-reload
    # A change of any property has systemd write all that it knows, and waits for it.
    manager set-property --runtime "agentsbx-$ID.scope" TasksAccounting=yes
    assert_limits $((80 * MIB)) $((96 * MIB)) 25000 50000
    assert_control pids.max 30 cpuset.cpus 0
    if is_v2; then assert_control cpu.weight 59; else assert_control cpu.shares 512; fi
}

@test "with no path the scope is in the default slice" {
    config 'del(.linux.cgroupsPath)'
    workload grep ^0:: /proc/self/cgroup
    run -0 sbx_run
    assert_matches "$output" "/(system|user).slice/[a-z]+-$ID.*\\.scope\$"
}

# bats test_tags=root
@test "the name may be that of a slice" {
    workload grep ^0:: /proc/self/cgroup
    config '.linux.cgroupsPath = "tests.slice::tests-own.slice"'
    run -0 sbx_run
    assert_matches "$output" '/tests.slice/tests-own.slice$'
}

# bats test_tags=own
@test "a bad path or property gets one line" {
    annotate org.systemd.property.Nonsense true
    run sbx_run
    assert_error systemd Nonsense
    annotate org.systemd.property.Nonsense maybe
    run sbx_run
    assert_error org.systemd.property.Nonsense maybe
    config '.linux.cgroupsPath = "/plain/path"'
    run sbx_run
    assert_error slice:prefix:name
}

# bats test_tags=own
@test "under the policy, an annotation cannot lift a limit through systemd" {
    PROFILE=standard
    annotate org.systemd.property.TimeoutStopUSec 'uint64 3000000'
    annotate org.systemd.property.After "['crio.service']"
    annotate org.systemd.property.DefaultDependencies true
    annotate org.systemd.property.Description "'lifted'"
    start_idle
    run -0 manager show -p TimeoutStopUSec,Description,TasksMax,After,DefaultDependencies "agentsbx-$ID.scope"
    assert_contains "$output" TimeoutStopUSec=3s TasksMax=1025 crio.service DefaultDependencies=yes
    assert_lacks "$output" lifted
}
