#!/usr/bin/env bats
# Output through Docker, which stops reading soon after the container's pid exits.

load ../lib/docker

# echo_many COUNT DOCKER-ARGUMENT...: `input` must come back on both outputs each time.
echo_many() {
    local round
    for ((round = 0; round < $1; round++)); do
        { docker "${@:2}" tee /dev/stderr <input | cmp - input; } 2>&1 | cmp - input ||
            fail "in round $round" || return
    done
}

# in_lanes DOCKER-ARGUMENT...: TEST_RUNS rounds, four at a time, as Docker mostly waits.
in_lanes() {
    local lane lanes=()
    payload noise 100000 1 >input
    deadline $((TEST_SECONDS * 10))
    for lane in 1 2 3 4; do
        background echo_many $((${TEST_RUNS:-200} / 4)) "$@"
        lanes+=($!)
    done
    for lane in "${lanes[@]}"; do
        wait "$lane" || return
    done
}

@test "binary input and output below the cap arrive byte for byte, run after run" {
    in_lanes run --rm -i --runtime agentsbx --network none --log-driver none "$IMAGE"
}

@test "and so they do exec after exec" {
    docker_start_idle --network none
    in_lanes exec -i "$ID"
}

@test "a slow reader gets every byte" {
    payload noise 900000 2 >expected
    docker_run --network none "$IMAGE" payload noise 900000 2 | payload trickle 65536 50 |
        cmp - expected
}

@test "above the cap come the head, the exact count and the tail" {
    docker_run --network none "$IMAGE" sh -c 'yes abcdefg | head -c 5242880' >out 2>err ||
        assert_equal $? 123
    assert_equal "$(grep -bvx abcdefg out)" '1048576:[agentsbx: 4177920 bytes dropped]'
    assert_equal "$(sed 1,/dropped/d out | wc -c)" 16384
    assert_contains "$(<err)" 'agentsbx: ' output
}

@test "docker kill loses none of the output that was held back" {
    mkdir data
    docker run --detach --runtime agentsbx --name "$ID" --network none -v "$WORK/data:/data" \
        -e AGENTSBX_OUTPUT=10 -e AGENTSBX_OUTPUT_TAIL=7 "$IMAGE" \
        sh -c 'seq 100000; exec payload idle >/data/idle'
    await text data/idle ready
    docker kill "$ID"
    assert_equal "$(docker wait "$ID")" 137
    run -0 --separate-stderr docker logs "$ID"
    assert_lines 1 2 3 4 5 "[agentsbx: $((588895 - 10 - 7)) bytes dropped]" 100000
}

@test "an exec returns when its command does, and its background child lives on and may write" {
    mkdir data
    mkfifo data/go
    docker_start_idle --network none -v "$WORK/data:/data"
    run -0 docker exec "$ID" sh -c '(cat /data/go; payload noise 1000000 1 && touch /data/wrote) &
        echo left'
    assert_lines left
    echo >data/go
    await file data/wrote
}
