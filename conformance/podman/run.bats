# `podman run` under the default policy.
# shellcheck disable=SC2016,SC2154 # the container's variables; bats' run sets stderr

load suite

@test "input, both streams and the exit code pass through unchanged" {
    run -7 --separate-stderr podman run --rm -i "$IMAGE" sh -c 'cat; echo err >&2; exit 7' <<<in
    assert_equal "$output" in
    assert_stderr err
    assert_equal "$(podman run --rm "$IMAGE" payload noise 900000 1 | md5sum)" \
        "$(payload noise 900000 1 | md5sum)"
}

@test "a sandbox has loopback alone, fewer privileges, and a record that outlives --rm" {
    id=$(podman create --rm "$IMAGE" sh -c 'ls /sys/class/net; grep NoNewPrivs /proc/self/status')
    run -0 --separate-stderr podman start --attach "$id"
    assert_lines lo $'NoNewPrivs:\t1'
    assert_stderr ''
    run -1 podman container exists "$id"
    assert_json "$("$AGENTSBX" result "$id")" \
        '.reason == "exited" and .exitCode == 0 and .policy.level == "standard"'
}

@test "a missing program gives Podman's 127" {
    run -127 podman run --rm "$IMAGE" no-such-program
    assert_contains "$output" no-such-program
}

@test "an annotation sets a deadline" {
    run -124 podman run --name box --annotation io.agentsbx.timeout=500ms "$IMAGE" payload idle
    assert_contains "$output" 'agentsbx: ' timeout
    assert_json "$(podman_record box)" '.reason == "timeout"'
}

@test "a variable caps the output, in the log as well" {
    run -123 podman run --name box -e AGENTSBX_OUTPUT=1k -e AGENTSBX_OUTPUT_TAIL=100 "$IMAGE" \
        sh -c 'env | grep AGENTSBX; seq 100000'
    run -0 --separate-stderr podman logs box
    assert_matches "$output" $'^1\n2\n.*\\[agentsbx: 587771 bytes dropped\\].*\n100000$'
}

@test "an archive above the cap fails, from run and from exec, and arrives whole under a larger one" {
    local status=0 archive='payload noise 3000000 1 >/tmp/file; tar -C /tmp -c file'
    podman run --rm "$IMAGE" sh -c "$archive" >cut.tar 2>err || status=$?
    assert_equal "$status" 123
    run ! tar -tf cut.tar
    podman_idle
    status=0
    podman exec box sh -c "$archive" >cut.tar 2>err || status=$?
    assert_equal "$status" 123
    podman exec -e AGENTSBX_OUTPUT=4m box sh -c "$archive" | tar -xO | cmp - <(payload noise 3000000 1)
}

@test "a request beyond the ceiling, or a flag that voids the policy, is refused with the cause" {
    run ! podman run --rm --annotation io.agentsbx.network=engine "$IMAGE" true
    assert_contains "$output" network ceiling
    run ! podman run --rm --cap-add SYS_ADMIN "$IMAGE" true
    assert_contains "$output" CAP_SYS_ADMIN
}

@test "each profile is a runtime" {
    write_policy '{"profiles": {"brief": {"timeout": "500ms"}}}'
    use_agentsbx
    run -124 podman run --rm --runtime agentsbx-brief "$IMAGE" payload idle
    run -0 podman run --rm --runtime agentsbx-minimal "$IMAGE" ls /sys/class/net
    assert_matches "$output" 'eth0|tap0'
}

@test "a terminal has the caller's size, follows a resize, and passes Ctrl-C" {
    run -3 terminal size=30x90 expect=ready size=40x100 expect='40 100' send=$'\3' -- \
        "${PODMAN:-podman}" run --rm -it "$IMAGE" sh -c '
            trap "stty size" WINCH; trap "exit 3" INT
            test -t 0 && echo ready; while :; do sleep 60 & wait; done' 3>&- 4>&-
}

# bats test_tags=cgroup
@test "pause, kill, stop and a second start work, with and without --init" {
    podman_idle --init
    podman pause box
    podman unpause box
    podman kill --signal USR1 box
    await text box.log USR1
    podman stop box
    assert_equal "$(podman inspect --format '{{.State.ExitCode}}' box)" 42
    podman start box
    podman kill box
    assert_equal "$(podman wait box)" 137
    assert_lacks "$(<box.log)" 'PID 1'
}

# bats test_tags=root
@test "ingress lets a published port in" {
    podman run --detach --log-opt "path=$WORK/log" --annotation io.agentsbx.ingress=8080 \
        --publish 18080:8080 "$IMAGE" payload greet 0.0.0.0 8080 hello 2>refusal && return 1
    assert_contains "$(<refusal)" ingress ceiling
    write_policy '{"profiles": {"web": {"ingress": [8080]}}}'
    use_agentsbx
    podman run --detach --log-opt "path=$WORK/log" --runtime agentsbx-web --publish 18081:8080 \
        "$IMAGE" payload greet 0.0.0.0 8080 hello
    await text log ready
    run -0 payload visit 127.0.0.1 18081
    assert_lines hello
}

# bats test_tags=root
@test "a user namespace maps the container's ids" {
    run -0 podman run --rm --uidmap 0:200000:65536 "$IMAGE" \
        sh -c 'xargs </proc/self/uid_map; echo reopened >/dev/stdout; ls /sys/class/net'
    assert_lines '0 200000 65536' reopened lo
}

# Podman 4.3 refuses --userns=keep-id to root, so this spells out the maps that it would make. It
# can't mount an image under several ranges either, so the root is a folder.
# bats test_tags=root
@test "with one id kept, as by keep-id, that user's files and commands are its own" {
    install -d -o 1000 -g 1000 -m 700 shared
    cp -a "$TESTBED/bundle/rootfs" root
    chown -hR 200000:200000 root
    IMAGE=$WORK/root podman_idle --rootfs --user 1000:1000 --volume "$WORK/shared:/mnt" \
        --{uid,gid}map={0:200000:1000,1000:1000:1,1001:201000:64536}
    run -0 podman exec box sh -ec 'id -u >/dev/stdout; touch /mnt/made; stat -c %u /bin/busybox'
    assert_lines 1000 0
    assert_equal "$(stat -c %u:%g shared/made)" 1000:1000
}
