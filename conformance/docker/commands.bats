#!/usr/bin/env bats
# Docker's everyday flags and commands, under the default policy.

load ../lib/docker

# bats test_tags=dockerd
@test "run passes on input, both outputs and the exit code, with -u, -v and --read-only" {
    mkdir -m 777 data
    run -7 --separate-stderr docker_run -i -u 1000:2000 -v "$WORK/data:/data" --read-only "$IMAGE" \
        sh -c 'cat; echo err >/dev/stderr; touch /data/file; touch /tmp/file 2>&1; exit 7' <<<in
    assert_equal "${lines[0]} $stderr $(stat -c %u:%g data/file)" 'in err 1000:2000'
    assert_contains "${lines[1]}" 'Read-only file system'
}

@test "a missing program gives 127, an unexecutable one 126, and a signal 128 + its number" {
    run -127 docker_run --network none "$IMAGE" missing
    run -127 docker_run --network none "$IMAGE" /bin/missing
    run -126 docker_run --network none "$IMAGE" /etc/passwd
    run -138 docker_run --network none "$IMAGE" sh -c 'kill -USR1 $$'
}

@test "a bad request fails with Docker's own 125, and names the variable" {
    run -125 docker_run --env AGENTSBX_TIMEOUT=soon "$IMAGE" true
    assert_contains "$output" AGENTSBX_TIMEOUT soon
}

@test "--init works, without a warning that it isn't pid 1" {
    run -3 docker_run --init --network none "$IMAGE" sh -c 'cat /proc/$PPID/comm; exit 3'
    assert_lines docker-init
}

# bats test_tags=dockerd
@test "-m limits memory, and Docker learns of the kill" {
    run -137 docker run --runtime agentsbx --name "$ID" --network none -m 32m "$IMAGE" \
        dd if=/dev/zero of=/dev/null bs=100M count=1
    assert_equal "$(docker inspect --format '{{.State.OOMKilled}}' "$ID")" true
}

@test "--pids-limit counts the workload's processes, and not the keeper" {
    run --separate-stderr docker_run --network none --pids-limit 3 "$IMAGE" \
        sh -c 'for child in 1 2 3; do sleep 600 & echo started; done'
    assert_equal "$(grep -c ^started <<<"$output")" 2
}

# bats test_tags=dockerd
@test "top, stats, cp, exec, kill, stop and logs work on a running container" {
    docker_start_idle -m 64m
    assert_contains "$(docker top "$ID")" 'payload idle'
    assert_matches "$(docker stats --no-stream --format '{{.MemUsage}} {{.PIDs}}' "$ID")" \
        '^[0-9.]+[KM]iB / 64MiB 2$'

    echo copied >file
    docker cp file "$ID:/tmp/in"
    run -9 docker exec -i -u 1000 -w /tmp -e NAME=out "$ID" sh -c 'cat in - >$NAME; exit 9' <<<piped
    docker cp "$ID:/tmp/out" file
    assert_equal "$(<file)" $'copied\npiped'
    # Docker 20 gives 126, and Docker 28 gives 127.
    run ! docker exec "$ID" missing
    assert_matches "$status" '^12[67]$'
    assert_contains "$output" 'executable file not found'

    docker kill --signal USR1 "$ID"
    await text "$OUT" USR1
    docker stop --time 600 "$ID"
    assert_equal "$(docker wait "$ID")" 42
    run -0 docker logs "$ID"
    assert_lines ready USR1 TERM
}

@test "a container can be paused, resumed, restarted, and killed while paused" {
    docker_start_idle --network none
    docker pause "$ID"
    docker unpause "$ID"
    docker restart "$ID"
    docker pause "$ID"
    docker kill "$ID"
    assert_equal "$(docker wait "$ID")" 137
}

# Not with `read`: after a trap, that of busybox 1.37 spins.
@test "-t gives a terminal that follows resizes, goes on after Ctrl-Z and ends at Ctrl-C" {
    # Docker's client watches for SIGWINCH only once its first resize is answered.
    run -130 terminal expect=waiting size=50x132 'winch-until=50 132' send=$'\x1a' expect=^Z \
        send=$'more\n' 'expect=got more' send=$'\x03' -- \
        "$DOCKER" run --rm -it --runtime agentsbx --network none "$IMAGE" sh -c '
        exec 3<&0; awk "{ print \"got\", \$0 }" <&3 &
        trap "stty size" WINCH; echo waiting; while :; do wait; done'
}

@test "exec -t gives a shell with job control" {
    docker_start_idle --network none
    run -7 terminal 'expect=prompt> ' send=$'sh -c "echo $((6 * 7)); exec cat"\n' expect=42 \
        send=$'\x1a' expect=Stopped 'expect=prompt> ' send=$'kill -9 %1; exec sh -c "exit 7"\n' -- \
        "$DOCKER" exec -it -e 'PS1=prompt> ' "$ID" sh
}
