# The test bed's own /sys/fs/cgroup.
# bats file_tags=own,root,v1,cgroupfs

load ../lib/harness

# on_used_machine COMMAND...: in a test bed whose machine is a mount namespace of this test's, where
# another program has left plain folders. That machine's folders then go to the file `after`.
on_used_machine() {
    mkdir used
    unshare --mount bash -ec '
        mount -t tmpfs tmpfs used
        for hierarchy in /sys/fs/cgroup/*/; do
            mount --bind -o X-mount.mkdir "$hierarchy" "used/$(basename "$hierarchy")"
        done
        mkdir -p used/left/behind
        touch used/left/cgroup.procs
        ln -s memory used/alias
        umount --lazy /sys/fs/cgroup
        mount --move used /sys/fs/cgroup
        "$@"
        ls /sys/fs/cgroup >after' - "$BATS_TEST_DIRNAME/../lib/enter" "$@" 3>&- 4>&-
}

@test "plain folders in the machine's /sys/fs/cgroup stay out of a test bed, and a test's stay in" {
    run -0 on_used_machine sh -ec 'ls /sys/fs/cgroup; mkdir /sys/fs/cgroup/made
        "$0" try -- cat /sys/fs/cgroup/pids/pids.max' "$AGENTSBX"
    assert_contains "$output" alias memory pids
    assert_lacks "$output" left
    assert_matches "${lines[-1]}" '^[0-9]+$'
    assert_contains "$(<after)" left
    assert_lacks "$(<after)" made
}
