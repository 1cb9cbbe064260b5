# Many runs and many execs at once. `make check` does a few, and `make soak` 10,000 of each.
# Teardown finds any process, cgroup, mount or state that is left.
# bats file_tags=own,root,cgroupfs

load ../lib/harness
load soak
PROFILE=standard
ROUNDS=${SOAK_ROUNDS:-128}

setup() {
    harness_setup
    # More than a pipe holds, so that the supervisor has output left when the workload ends.
    payload noise 100000 7 >expected
}

@test "runs lose no byte and leave nothing" {
    workload payload noise 100000 7
    config 'del(.linux.cgroupsPath)'
    sbx_command
    storm "${SBX[@]}" run --bundle "$BUNDLE" 'soak-{}'
}

@test "execs lose no byte and leave nothing in their sandbox" {
    local pids before files
    start_idle
    sbx exec "$ID" true
    files=$(ls "$STATE_ROOT/$ID")
    mapfile -t pids < <(jq '.init.pid, .supervisor.pid' "$STATE_ROOT/$ID/state.json")
    before=$(footprint "${pids[@]}")
    storm "${SBX[@]}" exec "$ID" payload noise 100000 7
    assert_flat "$before" "${pids[@]}"
    assert_equal "$(ls "$STATE_ROOT/$ID")" "$files"
    assert_equal "$(find /sys/fs/cgroup/ -name 'exec-*')" ''
    assert_json "$(sbx ps --format json "$ID")" 'length == 2'
}
