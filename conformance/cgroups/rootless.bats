#!/usr/bin/env bats
# bats file_tags=rootless
load ../lib/harness
load cgroups
PROFILE=off

@test "subordinate ids are mapped through newuidmap" {
    config '.linux.uidMappings += [{containerID: 1, hostID: 100000, size: 65536}]
        | .linux.gidMappings += [{containerID: 1, hostID: 100000, size: 65536}]
        | .process.user = {uid: 1000, gid: 1000, additionalGids: [5]}'
    start_idle
    assert_equal "$(stat -c %u "/proc/$PID/task")" 100999
    run -0 sbx exec "$ID" id -G
    assert_lines '1000 5'
}

# bats test_tags=own
@test "ids that aren't the user's are refused" {
    config '.linux.uidMappings += [{containerID: 1, hostID: 1, size: 10}]'
    run sbx_run
    assert_error newuidmap
}

# bats test_tags=cgroupfs
@test "without a cgroup, a container still runs, takes an exec and is killed" {
    resources '{devices: [{allow: false, access: "rwm"}]}'
    start_idle
    assert_equal "$(<"/proc/$PID/cgroup")" "$(</proc/self/cgroup)"
    sbx exec "$ID" true
    run sbx pause "$ID"
    assert_error cgroup
    sbx delete --force "$ID"
    assert_exit "$PID" 137
}

# bats test_tags=cgroupfs,own
@test "without a cgroup, a limit or a path is an error" {
    resources "{memory: {limit: $((64 * MIB))}}"
    run sbx_run
    assert_error memory 'not available'
    config '.linux.resources = {} | .linux.cgroupsPath = "/mine"'
    run sbx_run
    assert_error /mine 'not delegated'
}

# bats test_tags=cgroupfs,own
@test "without a cgroup, standard says what goes unenforced, and a chosen limit fails" {
    PROFILE=standard
    run -0 sbx_run
    assert_contains "$output" 'agentsbx: ' memory cpus pids
    assert_json "$(sbx result "$ID")" '.unenforced | sort == ["cpus", "memory", "pids"]'
    SBX_FLAGS=(--set memory=64m)
    run sbx_run
    assert_error memory
}

# bats test_tags=cgroupfs,own
@test "without a cgroup, deadlines still end every descendant" {
    PROFILE=standard
    SBX_FLAGS=(--set exec-timeout=1s)
    start_idle
    run -124 sbx exec "$ID" sh -c 'setsid sleep 601 & sleep 602'
    run -0 sbx exec "$ID" ps
    assert_lacks "$output" sleep
}

# bats test_tags=systemd
@test "inside a delegated cgroup, limits work without the systemd driver" {
    # shellcheck disable=SC2016 # for the inner shell
    SBX_WRAPPER=(systemd-run --user --scope --quiet --property Delegate=yes sh -ec
        'own=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/runner
        mkdir $own; echo 0 >$own/cgroup.procs; exec "$@"' sh)
    config 'del(.linux.cgroupsPath)'
    resources '{pids: {limit: 20}}'
    TEST_CGROUP_DRIVER=cgroupfs start_idle
    assert_control pids.max 20
    assert_matches "$FOLDER" "/user@$EUID.service/.*\\.scope/$ID"
}

# bats test_tags=systemd,own
@test "delete finds the user's manager with no environment, as Podman calls it" {
    start_idle
    env -i "$AGENTSBX" --root "$STATE_ROOT" delete --force "$ID"
    assert_exit "$PID" 137
}
