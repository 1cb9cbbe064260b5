#!/usr/bin/env bats
# The six hooks.

load helpers

STAGES=(prestart createRuntime createContainer startContainer poststart poststop)

# hook STAGE SCRIPT [JQ-OBJECT]: startContainer's /bin/sh is the container's, the others' the host's.
hook() {
    config --arg script "$2" \
        ".hooks.$1 += [{path: \"/bin/sh\", args: [\"sh\", \"-c\", \$script]} + ${3:-null}]"
}

setup() {
    harness_setup
    # One folder that has the same path on the host and in the container.
    mkdir -m 777 notes
    NOTES=$WORK/notes
    add_mount bind "$NOTES" "$NOTES" bind
}

# bats test_tags=smoke,own
@test "each hook runs at its step, in its namespaces, and reads the state" {
    annotate org.example.key value
    for stage in "${STAGES[@]}"; do
        hook "$stage" "cat >$NOTES/$stage; echo $stage \$(cat /proc/sys/kernel/hostname) >>$NOTES/order"
    done
    hook prestart "echo second >>$NOTES/order"
    workload payload idle
    sbx_create
    assert_equal "$(cut -d' ' -f1 notes/order | xargs)" 'prestart second createRuntime createContainer'
    sbx start "$ID"
    sbx delete --force "$ID"

    assert_equal "$(grep -v createContainer notes/order | xargs)" "prestart $HOSTNAME second \
createRuntime $HOSTNAME startContainer sandbox poststart $HOSTNAME poststop $HOSTNAME"
    assert_json "$(cd notes && jq -s . "${STAGES[@]}")" "all(.id == \"$ID\" and .bundle == \"$BUNDLE\"
        and .annotations[\"org.example.key\"] == \"value\" and (.ociVersion | startswith(\"1.\"))) and
        ([.[0, 1, 4].pid] | unique) == [$PID] and
        [.[3, 4, 5].status] == [\"created\", \"running\", \"stopped\"] and
        all(.[0, 1, 2]; .status == \"creating\" or .status == \"created\")"
}

@test "createContainer runs in the container's namespaces with its mounts, before the pivot" {
    add_mount tmpfs tmpfs /mnt
    hook createContainer "readlink /proc/self/ns/mnt >$ROOTFS/mnt/note"
    workload_sh 'cat /mnt/note; readlink /proc/self/ns/mnt'
    run -0 sbx_run
    assert_equal "${lines[0]}" "${lines[1]}"
}

# bats test_tags=root
@test "a prestart hook finds the container's namespaces and cgroup through the pid" {
    hook prestart "pid=\$(jq .pid); readlink /proc/\$pid/ns/net >$NOTES/net
        cat /proc/\$pid/cgroup >$NOTES/cgroup"
    sbx_create
    assert_equal "$(<notes/net)" "$(readlink "/proc/$PID/ns/net")"
    [[ $(<notes/net) != "$(readlink /proc/self/ns/net)" ]]
    assert_contains "$(<notes/cgroup)" "$ID"
}

@test "a hook gets its own arguments and environment, and none of the runtime's descriptors" {
    config ".hooks.createRuntime = [{path: \"/bin/sh\", env: [\"ONLY=this\"], args: [\"named\", \"-c\",
        \"{ echo \$0 \$ONLY \${TESTBED-unset}; exec $ROOTFS/bin/payload fds; } >$NOTES/seen\"]},
        {path: \"/bin/true\"}]"
    run -0 sbx_run
    assert_equal "$(<notes/seen)" $'named this unset\n0 1 2'
}

@test "a hook that doesn't read a large state is judged by its exit status alone" {
    config '.annotations.large = "x" * 300000'
    for stage in "${STAGES[@]}"; do
        hook "$stage" 'exit 0'
    done
    run -0 sbx_run
    assert_equal "$output" ''
}

@test "what a hook prints stays out of the container's output" {
    hook createRuntime 'head -c 300000 /dev/zero; echo noise >&2'
    workload echo clean
    run -0 sbx_run
    assert_lines clean
}

@test "a hook's failure stops the container, is reported with its words, and poststop still runs" {
    for stage in prestart createRuntime createContainer startContainer; do
        reset_config
        hook "$stage" 'echo "it went wrong" >&2; exit 3'
        hook poststop "echo $stage >$NOTES/cleaned"
        workload echo payload-ran
        run ! sbx_run
        assert_contains "$output" "$stage" 'it went wrong'
        assert_lacks "$output" payload-ran
        assert_equal "$(<notes/cleaned)" "$stage"
        assert_nothing_left
    done
}

# bats test_tags=own
@test "a failed poststart hook fails start and stops the container" {
    hook poststart 'exit 3'
    workload payload idle
    sbx_create
    run sbx start "$ID"
    assert_error poststart
    assert_exit "$PID" 137
}

# bats test_tags=own
@test "poststart runs after the program has been executed" {
    hook poststart "$BUILD_DIR/conformance/bin/await text $WORK/$ID.out ready"
    start_idle
}

# bats test_tags=own
@test "a failed poststop hook is a warning, and the others still run" {
    hook poststop 'exit 3'
    hook poststop "touch $NOTES/second"
    sbx_create
    run -0 sbx delete "$ID"
    assert_contains "$output" poststop
    [[ -e notes/second ]]
}

@test "a hook is killed at its timeout" {
    hook createRuntime 'exec sleep 600' '{timeout: 1}'
    assert_refused createRuntime time
}

@test "a hook that cannot be executed is named" {
    config '.hooks.createRuntime = [{path: "/no/such/hook"}]'
    assert_refused /no/such/hook
}

# bats test_tags=own
@test "a hook that is killed is reported with the signal's name" {
    hook createRuntime 'kill -KILL $$'
    assert_refused 'killed by SIGKILL'
}
