#!/usr/bin/env bats
# Major 42 is kept for examples and has no driver: an open that the cgroup allows gets ENXIO.
# bats file_tags=root,vm
load ../lib/harness
load cgroups
PROFILE=off

# Prints r and w where each node may be opened so, and a dash where not.
# shellcheck disable=SC2016 # for the container's shell
PROBE='say() { case $1 in *permitted*) printf - ;; *"such device"*) printf $2 ;; *) echo "$1" ;; esac; }
    for node in c0 c1 c2 b0; do
        say "$( (true </dev/$node) 2>&1)" r; say "$( (true >/dev/$node) 2>&1)" w; printf " "
    done; head -c1 /dev/zero >/dev/null && echo defaults'

rules() {
    config '.linux.devices = [["c", 0], ["c", 1], ["c", 2], ["b", 0]
        | {path: "/dev/\(.[0])\(.[1])", type: .[0], major: 42, minor: .[1]}]'
    resources "{devices: [$1]}"
    workload sh -c "$PROBE"
}

@test "with no rule, only the default devices can be opened" {
    rules ''
    run -0 sbx_run
    assert_lines '-- -- -- -- defaults'
}

@test "rules allow by type, number and access, and a later one takes back" {
    rules '{allow: false, access: "rwm"},
        {allow: true, type: "c", major: 42, minor: 0, access: "r"},
        {allow: true, type: "c", major: 42, minor: 1, access: "rw"},
        {allow: false, type: "c", major: 42, minor: 1, access: "r"},
        {allow: true, type: "b", major: 42, access: "rwm"}'
    run -0 sbx_run
    assert_lines 'r- -w -- rw defaults'
}

@test "after a rule that allows all, others deny" {
    rules '{allow: true, access: "rwm"}, {allow: false, type: "c", major: 42, minor: 1, access: "w"},
        {allow: false, type: "b", major: 42, access: "rw"}'
    run -0 sbx_run
    assert_lines 'rw r- rw -- defaults'
}

# bats test_tags=own
@test "an exec under the policy has the container's device rules" {
    PROFILE=standard
    rules '{allow: true, type: "c", major: 42, minor: 2, access: "r"}'
    start_idle
    run -0 sbx exec "$ID" sh -c "$PROBE"
    assert_lines '-- -- r- -- defaults'
}

@test "update never denies /dev/null, even for a moment, nor opens another device" {
    local round
    rules ''
    workload_sh "trap 'exit 0' TERM; echo ready; while :; do echo >/dev/null; done"
    sbx_start
    await text "$OUT" ready
    for round in {1..4}; do
        sbx update --pids-limit $((20 + round)) "$ID"
    done
    run -0 sbx exec "$ID" sh -c "$PROBE"
    assert_lines '-- -- -- -- defaults'
    sbx kill "$ID"
    assert_exit "$PID" 0
}

# bats test_tags=systemd
@test "device rules outlast a reload of systemd, and exec still gets a terminal" {
    rules '{allow: true, type: "c", major: 42, minor: 2, access: "r"}'
    start_idle
    systemctl daemon-reload
    run -0 terminal -- "${SBX[@]}" exec --tty "$ID" sh -c "$PROBE; true </dev/ptmx && true <\$(tty)"
    assert_contains "$output" '-- -- r- -- defaults'
}

# bats test_tags=v2,own,cgroupfs
@test "where the device filter cannot be loaded, nothing runs" {
    SBX_WRAPPER=(deny-syscall bpf)
    workload echo ran
    run sbx_run
    assert_error 'device filter'
}
