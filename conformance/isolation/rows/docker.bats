#!/usr/bin/env bats
# The rows through Docker, where the operator changes one word: --runtime=agentsbx-NAME.

load ../isolation

RUNTIME=agentsbx-$ISOLATION

setup_file() {
    local allow=web.test
    [[ $ISOLATION != wasm ]] || allow=none
    isolation_prepare
    world_start $$
    docker_runtime "$RUNTIME" --profile "$PROFILE"
    docker_runtime "$RUNTIME-open" --profile "$PROFILE" --set "allow=$allow" --set ingress=8000
    docker_start
}

teardown_file() {
    docker_stop
    world_stop
}

setup() {
    isolation_setup
    defer assert_no_engine_state
    defer docker_remove_containers
}

# in_docker FLAG... IMAGE COMMAND...
in_docker() {
    docker run --runtime "$RUNTIME" --name "$ID" "$@"
}

# docker_start_probe FLAG... IMAGE COMMAND...: returns once it has printed "ready".
docker_start_probe() {
    in_docker --detach "$@" >/dev/null
    background "$DOCKER" logs --follow "$ID" >out 2>&1
    await text out ready
}

# assert_docker_record FILTER [FLAG]
assert_docker_record() {
    assert_json "$(sbx result "${@:2}" "$(docker inspect --format '{{.Id}}' "$ID")")" "$1"
}

@test "docker run has its user, binds, input, binary output, redaction and exit code" {
    mkdir -m 777 data
    payload noise 900000 4 >input
    in_docker -i --user 1000:1000 -v "$WORK/data:/data" -e "API_KEY=$SECRET" "$IMAGE" \
        probe cat + write /data/file text + warn "$SECRET" + exit 9 <input >out 2>err || assert_equal $? 9
    cmp out input
    assert_contains "$(<err)" "${SECRET//?/*}"$'\nagentsbx: ' redact=
    assert_equal "$(stat -c %u:%g data/file)" 1000:1000
    assert_docker_record ".reason == \"exited\" and .exitCode == 9 and .isolation == \"$ISOLATION\""
}

@test "docker run gives 127 for a missing program, and has a terminal" {
    run -127 in_docker --rm "$IMAGE" no-such-program
    assert_contains "$output" no-such-program
    run -5 terminal 'expect=terminal=1 name?' $'send=Ada\n' 'expect=got Ada' -- \
        "$DOCKER" run --rm -it --runtime "$RUNTIME" "$IMAGE" probe prompt 'name?' + exit 5
}

@test "docker exec, cp, pause and stop work, with the kernel, limits and ports of the isolation" {
    RUNTIME+=-open
    reset_zone
    docker_start_probe --publish 18000:8000 --dns 203.0.113.53 -e AGENTSBX_PIDS=48 "$IMAGE" probe serve 8000
    [[ $ISOLATION == container ]] ||
        assert_own_kernel "$(docker inspect --format '{{.State.Pid}}' "$ID")" docker exec "$ID"
    run -0 within "$FAR" curl -sS --noproxy '*' http://203.0.113.1:18000
    assert_lines served

    payload noise 300000 5 >sent
    docker exec -i "$ID" probe cat <sent | cmp - sent
    docker cp sent "$ID:/tmp/sent"
    docker exec "$ID" probe read /tmp/sent + write /tmp/made inside | cmp - sent
    docker cp "$ID:/tmp/made" fetched
    assert_equal "$(<fetched)" inside
    run -5 terminal 'expect=terminal=1 name?' $'send=Ada\n' 'expect=got Ada' -- \
        "$DOCKER" exec -it "$ID" probe prompt 'name?' + exit 5

    run -123 --separate-stderr docker exec -e AGENTSBX_OUTPUT=10 "$ID" probe lines 100000
    assert_notice output=
    run -124 --separate-stderr docker exec -e "AGENTSBX_EXEC_TIMEOUT=$SHORT" "$ID" probe say started + stay
    assert_lines started
    assert_notice exec-timeout=
    assert_docker_record 'map(.reason)[-2:] == ["output", "timeout"]' --execs
    [[ $ISOLATION == wasm ]] || linux_rows

    docker pause "$ID"
    assert_equal "$(docker inspect --format '{{.State.Status}}' "$ID")" paused
    docker unpause "$ID"
    docker stop --time 600 "$ID"
    assert_equal "$(docker wait "$ID")" 143
    assert_docker_record '.reason == "signaled"'
}

linux_rows() {
    docker exec "$ID" sh -c "$(await_gone 'probe say')"
    run -0 docker exec "$ID" wget -qO- http://web.test/hello
    assert_lines hello
    run -1 --separate-stderr docker exec "$ID" wget -qO- http://other.test/hello
    assert_notice 'refused other.test'
    background "$DOCKER" exec "$ID" payload bomb 7 >bombed 2>&1
    await text bombed pids=48
    assert_contains "$(<bombed)" 'agentsbx: a new process or thread was refused'
}

@test "docker run ends at timeout, memory and disk, each with its notice and reason" {
    run -124 --separate-stderr in_docker -e "AGENTSBX_TIMEOUT=$BOOTED" "$IMAGE" probe say started + stay
    assert_lines started
    assert_notice timeout=
    assert_docker_record '.reason == "timeout"'

    ID+=-memory
    run -137 --separate-stderr in_docker --memory 128m "$IMAGE" probe hog 32 + say fits + hog 600
    assert_lines fits
    assert_notice memory=128MiB
    assert_docker_record '.reason == "memory"'

    ID+=-disk
    mkdir data
    run -137 --separate-stderr in_docker -e AGENTSBX_DISK=4m -v "$WORK/data:/data" "$IMAGE" \
        probe say started + fill /data/big 12 + stay
    assert_lines started
    assert_notice disk=4MiB
    assert_docker_record '.reason == "disk"'
}
