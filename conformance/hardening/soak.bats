# Many runs and many execs at once. `make check` does a few, and `make soak` 10,000 of each.
# Teardown finds any process, cgroup, mount or state that is left.
# bats file_tags=own,root,cgroupfs

load ../lib/harness
PROFILE=standard
ROUNDS=${SOAK_ROUNDS:-128}

setup() {
    harness_setup
    deadline $((TEST_SECONDS + ROUNDS))
    # More than a pipe holds, so that the supervisor has output left when the workload ends.
    payload noise 100000 7 >expected
}

# storm COMMAND...: 32 at a time, with {} as the round's number. Each must give the expected bytes.
storm() {
    # shellcheck disable=SC2016 # for the inner shell
    seq "$ROUNDS" | xargs --max-procs 32 --replace \
        bash -o pipefail -c '"$@" 2>&1 | cmp - expected && echo whole' - "$@" >verdicts 3>&- 4>&-
    assert_equal "$(grep -cx whole verdicts)" "$ROUNDS"
}

# Descriptors, and private memory in KiB, of the container's supervisor and keeper.
footprint() {
    local pid descriptors=0 memory=0
    for pid in $(jq '.init.pid, .supervisor.pid' "$STATE_ROOT/$ID/state.json"); do
        descriptors=$((descriptors + $(find "/proc/$pid/fd" -mindepth 1 | wc -l)))
        memory=$((memory + $(awk '/^RssAnon/ { print $2 }' "/proc/$pid/status")))
    done
    echo "$descriptors $memory"
}

@test "runs lose no byte and leave nothing" {
    workload payload noise 100000 7
    config 'del(.linux.cgroupsPath)'
    sbx_command
    storm "${SBX[@]}" run --bundle "$BUNDLE" 'soak-{}'
}

@test "execs lose no byte and leave nothing in their sandbox" {
    local descriptors memory descriptors_after memory_after files
    start_idle
    sbx exec "$ID" true
    files=$(ls "$STATE_ROOT/$ID")
    read -r descriptors memory < <(footprint)
    storm "${SBX[@]}" exec "$ID" payload noise 100000 7
    read -r descriptors_after memory_after < <(footprint)
    # The first measuring of `disk` keeps one, and one that is under way holds another.
    ((descriptors_after <= descriptors + 2)) ||
        fail "$descriptors descriptors became $descriptors_after"
    # AddressSanitizer holds on to what is freed.
    [[ $BUILD_DIR == */sanitize ]] || ((memory_after <= memory + 64)) ||
        fail "memory grew from $memory to $memory_after KiB"
    assert_equal "$(ls "$STATE_ROOT/$ID")" "$files"
    assert_equal "$(find /sys/fs/cgroup/ -name 'exec-*')" ''
    assert_json "$(sbx ps --format json "$ID")" 'length == 2'
}
