#!/usr/bin/env bats
# bats file_tags=cgroup,vm
load ../lib/harness
load cgroups
PROFILE=off

# Moves the first process into FOLDER/a/b, as an init system inside the container would.
nest() {
    find_folder freezer
    mkdir -p "$FOLDER/a/b"
    echo "$PID" >"$FOLDER/a/b/cgroup.procs"
}

# Without a pid namespace, only the cgroup can find what the workload started.
start_runaway() {
    drop_namespace pid
    # A user may not mount the proc of a pid namespace that isn't theirs.
    ((EUID == 0)) || config '.mounts[0] += {type: "bind", source: "/proc", options: ["rbind"]}'
    resources '{pids: {limit: 50}}'
    workload payload runaway 5000
    sbx_start
    await text "$OUT" ready
}

# bats test_tags=own
@test "ps and delete --force reach into cgroups that the container made and froze" {
    start_idle
    nest
    if is_v2; then echo 1 >"$FOLDER/a/cgroup.freeze"; else echo FROZEN >"$FOLDER/a/freezer.state"; fi
    assert_json "$(sbx ps --format json "$ID")" ". == [$PID]"
    sbx delete --force "$ID"
    assert_exit "$PID" 137
    [[ ! -e $FOLDER ]]
}

# bats test_tags=v2
@test "when the container's cgroup hands controllers down, exec joins the first process" {
    start_idle
    nest
    echo +memory >"$FOLDER/cgroup.subtree_control"
    run -0 sbx exec "$ID" cat /proc/self/cgroup
    assert_matches "$output" '/a/b$'
}

@test "no fork outruns a kill" {
    start_runaway
    sbx kill --all "$ID" KILL
    assert_exit "$PID" 137
    assert_no_process_left
}

# bats test_tags=v2,root
@test "without cgroup.kill, no fork outruns a kill either" {
    start_runaway
    find_folder freezer
    # shellcheck disable=SC2016 # for the inner shell
    SBX_WRAPPER=(unshare --mount sh -ec 'mount --bind -o ro "$0" "$0"; exec "$@"' "$FOLDER/cgroup.kill")
    sbx kill --all "$ID" KILL
    assert_exit "$PID" 137
    assert_no_process_left
}

@test "without clone3, the container and an exec still enter the cgroup" {
    SBX_WRAPPER=(deny-syscall clone3)
    start_idle
    run -0 sbx exec "$ID" cat /proc/self/cgroup
    assert_equal "$output" "$(<"/proc/$PID/cgroup")"
    assert_matches "${lines[-1]}" "^0::.*$ID"
}
