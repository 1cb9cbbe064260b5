#!/usr/bin/env bats
# bats file_tags=root,cgroupfs,vm
load ../lib/harness
load cgroups

@test "the container is at its path in every hierarchy, and an exec is there or below" {
    local line
    start_idle
    while read -r line; do
        assert_matches "$line" ":/tests/$ID\$"
    done <"/proc/$PID/cgroup"
    run -0 sbx exec "$ID" cat /proc/self/cgroup
    for line in "${lines[@]}"; do
        assert_matches "$line" ":/tests/$ID(/.+)?\$"
    done
}

@test "a relative path stays below the runtime's place, whatever dots it has" {
    config '.linux.cgroupsPath = "../../tests/./near"'
    sbx_create
    find_folder pids
    assert_matches "$FOLDER" '^/sys/fs/cgroup(/pids)?/tests/near$'
}

# bats test_tags=own
@test "with no path, one id in two state roots gets two cgroups" {
    config 'del(.linux.cgroupsPath)'
    sbx_create
    local first=$PID
    STATE_ROOT=$WORK/second sbx_create
    defer "$AGENTSBX" --root "$WORK/second" delete --force "$ID"
    assert_contains "$(<"/proc/$PID/cgroup")" "/$ID"
    [[ $(<"/proc/$first/cgroup") != "$(<"/proc/$PID/cgroup")" ]]
}

# bats test_tags=own
@test "a cgroup that is in use or frozen is refused, and left as it is" {
    start_idle
    run sbx run --bundle "$BUNDLE" second
    assert_error "/tests/$ID" 'not empty'
    assert_state running

    find_folder freezer
    mkdir "$FOLDER-cold"
    defer rmdir "$FOLDER-cold"
    if is_v2; then echo 1 >"$FOLDER-cold/cgroup.freeze"; else echo FROZEN >"$FOLDER-cold/freezer.state"; fi
    config '.linux.cgroupsPath += "-cold"'
    run sbx run --bundle "$BUNDLE" second
    assert_error frozen
}

@test "exec --cgroup enters a cgroup below the container's, and no other" {
    PROFILE=off
    start_idle
    find_folder pids
    mkdir "$FOLDER/sub"
    if is_v2; then local sub=sub; else local sub=pids:sub; fi
    run -0 sbx exec --cgroup "$sub" "$ID" cat /proc/self/cgroup
    assert_contains "$output" "/tests/$ID/sub"
    run sbx exec --cgroup .. "$ID" true
    assert_error 'sub cgroup path'
    run sbx exec --cgroup missing "$ID" true
    assert_error missing
}

# bats test_tags=own
@test "a path where no cgroup can be is refused, and leaves nothing" {
    local path
    for path in /cgroup.procs /cgroup.procs/below "/tests/$(printf '%05000d' 0)"; do
        config ".linux.cgroupsPath = \"$path\""
        run sbx_run
        assert_error cgroup
    done
}
