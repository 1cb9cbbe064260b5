#!/usr/bin/env bats
# Deadlines through Docker, and the loss of a keeper or a supervisor.

load ../lib/docker

SHORT=$((2 * ${TEST_SLOWNESS:-1}))s

# pids_of PATTERN: the host's pids of the container's processes that match.
pids_of() {
    docker top "$ID" -o pid,args | awk -v pattern="$1" '$0 ~ pattern { print $1 }'
}

parent_of() {
    ps -o ppid= -p "$1" | tr -d ' '
}

@test "a deadline kills every descendant, setsid or not, and gives 124" {
    run -124 --separate-stderr docker_run --network none -e "AGENTSBX_TIMEOUT=$SHORT" "$IMAGE" \
        sh -c 'trap "" TERM; sleep 600 & (setsid sleep 600 &); echo started; wait'
    assert_lines started
    assert_contains "$stderr" 'agentsbx: ' timeout
    assert_nothing_left
}

@test "an exec's deadline kills all of that exec and nothing else" {
    docker_start_idle --network none
    run -124 --separate-stderr docker exec -e "AGENTSBX_EXEC_TIMEOUT=$SHORT" "$ID" \
        sh -c '(setsid sleep 600 &); echo started; sleep 600'
    assert_lines started
    assert_contains "$stderr" 'agentsbx: ' exec-timeout
    run -0 docker top "$ID"
    assert_contains "$output" 'payload idle'
    assert_lacks "$output" sleep
}

@test "a deadline fires though the client reads nothing" {
    mkdir data
    mkfifo stalled data/alive
    docker create --runtime agentsbx --name "$ID" --network none --log-driver none \
        -v "$WORK/data:/data" -e "AGENTSBX_TIMEOUT=$SHORT" -e AGENTSBX_OUTPUT=64m "$IMAGE" \
        sh -c 'exec yes 9>/data/alive'
    background "$DOCKER" start --attach "$ID" 1<>stalled 2>&1
    local client=$!
    # dockerd reports nothing while its client is stalled, but this FIFO ends with the workload.
    cat data/alive
    kill -KILL "$client"
    assert_equal "$(docker wait "$ID")" 124
}

@test "an engine that kills only an exec's pid kills all that it started" {
    docker_start_idle --network none
    background "$DOCKER" exec "$ID" sh -c '(setsid payload idle away &); exec sleep 600' >exec.out
    await text exec.out ready
    local away
    away=$(pids_of 'payload idle away$' | tail -n 1)
    kill -KILL "$(parent_of "$(pids_of '^[0-9]+ +(sleep 600|sh -c)' | head -n 1)")"
    await exit "$away"
    run -0 docker exec "$ID" true
}

@test "a container that loses its supervisor is taken down" {
    docker_start_idle --network none
    local keeper child
    keeper=$(docker inspect --format '{{.State.Pid}}' "$ID")
    # The shim adopts both helpers.
    for child in $(ps -o pid= --ppid "$(parent_of "$keeper")"); do
        [[ $child == "$keeper" ]] || kill -KILL "$child"
    done
    assert_equal "$(docker wait "$ID")" 137
}
