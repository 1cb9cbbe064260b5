#!/usr/bin/env bats
# The policy's rules on what a real dockerd sends.
# bats file_tags=own,root

load ../lib/docker

setup_file() {
    docker_runtime agentsbx-strict --profile strict
    docker_start
}

# Prints the container's memory limit, on either version of cgroups.
MEMORY='cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null; true'

# assert_refused PIECE FLAG...: 125 is Docker's code for a failure that is not the workload's.
assert_refused() {
    run -125 docker_run "${@:2}" "$IMAGE" true
    assert_contains "$output" "$1"
}

@test "flags that would void the policy are refused, and so is a bad request" {
    assert_refused privileges=engine --privileged
    assert_refused CAP_NET_ADMIN --cap-add NET_ADMIN
    assert_refused "host's pid namespace" --pid host
    assert_refused 'all devices' --device-cgroup-rule 'b *:* r'
    assert_refused "host's root" --volume /:/host:ro
    assert_refused "engine's socket" --volume /var/run/docker.sock:/elsewhere
    assert_refused "$ENGINE/containerd.sock" --volume "$ENGINE:/engine"
    assert_refused 'ceiling of isolated' --env AGENTSBX_NETWORK=engine
    assert_refused 'memory cannot be' --env 'AGENTSBX_MEMORY=permission denied'
}

@test "-m stands, and is refused like an update only above a written ceiling" {
    run -0 docker_run --memory 8g "$IMAGE" sh -c "$MEMORY"
    assert_contains "$output" $((8 << 30))
    write_policy '{"profiles": {"standard": {"ceiling": {"memory": "4g"}}}}'
    assert_refused 'ceiling of 4GiB' --memory 8g
    docker_start_idle
    run docker update --memory 5g --memory-swap 5g "$ID"
    assert_contains "$output" 'ceiling of 4GiB'
    run -0 docker exec "$ID" sh -c "$MEMORY"
    assert_lines $((2 << 30))
    docker update --memory 3g --memory-swap 6g "$ID"
    run -0 docker exec "$ID" sh -c "$MEMORY"
    assert_lines $((3 << 30))
}

@test "an image's own variables can tighten its policy but not loosen it" {
    tar -C "$ROOTFS" -cf image.tar .
    docker import --change 'ENV AGENTSBX_OPEN_FILES=99' image.tar localhost/tight
    docker import --change 'ENV AGENTSBX_PRIVILEGES=engine' image.tar localhost/loose
    IMAGE=localhost/tight docker_start_idle
    run -0 docker exec "$ID" sh -c 'ulimit -n; echo ${AGENTSBX_OPEN_FILES:-removed}'
    assert_lines 99 removed
    run docker exec --privileged "$ID" true
    assert_contains "$output" privileges=reduced
    ID=loose IMAGE=localhost/loose assert_refused 'ceiling of reduced'
}

@test "strict runs an image's root as 65534, with scratch space and Docker's own files" {
    run -0 docker run --rm --runtime agentsbx-strict "$IMAGE" sh -ec \
        'id -u; echo $HOME >~/file; cat /tmp/file; grep -o -m 1 localhost /etc/hosts; ! touch /file 2>&-'
    assert_lines 65534 /tmp localhost
}

@test "a set-id file left in a volume loses the bit, and the records above it stay hidden" {
    mkdir volume
    run -0 --separate-stderr docker_run --volume "$WORK/volume:/volume" --volume /var/log:/log "$IMAGE" \
        sh -c 'cp /bin/payload /volume/x; chmod 4755 /volume/x; stat -c %a /volume/x; ls -A /log/agentsbx'
    assert_lines 4755
    assert_contains "$stderr" '/volume/x has lost its set-id bit'
    assert_equal "$(stat -c %a volume/x)" 755
}
