# Rootless Docker, set up as docs/docker.md says. Without systemd it has no cgroup.
# bats file_tags=own,rootless

load ../lib/docker

ENGINE=$BATS_FILE_TMPDIR/engine
export DOCKER_HOST=unix://$ENGINE/docker.sock DOCKER_CONFIG=$ENGINE/client

setup_file() {
    mkdir -p "$ENGINE"
    write_policy '{"profiles": {"web": {"ingress": [8080]}}}'
    "$AGENTSBX" setup docker --apply
    PATH=$PATH:/usr/share/docker.io/contrib XDG_RUNTIME_DIR=$ENGINE \
        start_daemon dockerd-rootless.sh 'API listen on' --data-root "$ENGINE/data"
    tar -C "$TESTBED/bundle/rootfs" --owner=0 --group=0 -c . |
        docker import --change 'ENV PATH=/bin' - "$IMAGE" >/dev/null
}

teardown_file() {
    docker_stop
    unshare --map-auto --map-root-user rm -rf "$ENGINE"
}

@test "a rootless daemon's sandbox has its streams, loopback alone, the filter and the user's record" {
    assert_contains "$(docker info --format '{{.SecurityOptions}}' 2>/dev/null)" rootless
    mkdir data
    run -7 --separate-stderr docker_run -i --cidfile id -v "$WORK/data:/data" "$IMAGE" sh -c \
        'cat; ls /sys/class/net; payload call unshare,0x10000000; touch /data/file; exit 7' <<<in
    assert_lines in lo 'unshare EPERM'
    assert_equal "$(stat -c %u data/file)" "$EUID"
    assert_json "$("$AGENTSBX" result "$(<id)")" '.exitCode == 7 and .policy.level == "standard"'
}

@test "under a rootless daemon, an exec ends at its deadline and its output is capped" {
    docker_start_idle
    run -124 docker exec -e AGENTSBX_EXEC_TIMEOUT=500ms "$ID" sh -c 'setsid sleep 600 & sleep 600'
    assert_contains "$output" exec-timeout
    run -0 docker exec "$ID" ps
    assert_lacks "$output" sleep
    run -123 docker exec -e AGENTSBX_OUTPUT=1k "$ID" seq 100000
    docker stop "$ID"
    assert_equal "$(docker wait "$ID")" 42
}

@test "a rootless daemon's published port reaches the sandbox through the gateway" {
    write_policy '{"profiles": {"web": {"ingress": [8080]}}}'
    docker run --detach --name "$ID" --runtime agentsbx-web --publish 18080:8080 "$IMAGE" \
        payload greet 0.0.0.0 8080 hello
    background "$DOCKER" logs --follow "$ID" >log
    await text log ready
    run -0 payload visit 127.0.0.1 18080
    assert_lines hello
}

@test "the rootless daemon's own socket is refused as a volume" {
    run -125 docker_run -v "$ENGINE/docker.sock:/socket" "$IMAGE" true
    assert_contains "$output" "engine's socket"
}
