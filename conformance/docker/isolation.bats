#!/usr/bin/env bats
# The default policy's network through Docker. The server is in dockerd's own network namespace.

load ../lib/docker

serve() {
    ip address replace 192.0.2.1/32 dev lo
    background payload greet 192.0.2.1 8000 outside >server
    await text server ready
}

@test "a server that level off reaches is out of reach, on the bridge and the host's network" {
    serve
    for network in bridge host; do
        run -0 docker run --rm --runtime agentsbx-off --network "$network" "$IMAGE" \
            payload visit 192.0.2.1 8000
        assert_lines outside
        run -1 --separate-stderr docker_run --network "$network" "$IMAGE" payload visit 192.0.2.1 8000
        assert_lines ENETUNREACH
    done
}

@test "exec and --network container: get the sandbox's loopback, and not the server" {
    local visits='payload visit 127.0.0.1 8000; payload visit 192.0.2.1 8000'
    serve
    docker_start_idle
    background "$DOCKER" exec "$ID" payload greet 127.0.0.1 8000 inside >inner
    await text inner ready
    run -1 --separate-stderr docker exec "$ID" sh -c "$visits"
    assert_lines inside ENETUNREACH
    run -1 --separate-stderr docker run --rm --runtime agentsbx --network "container:$ID" "$IMAGE" \
        sh -c "$visits"
    assert_lines inside ENETUNREACH
}

@test "exec is isolated on the host's network too, and after docker network connect" {
    serve
    docker_start_idle --network host
    run -1 --separate-stderr docker exec "$ID" payload visit 192.0.2.1 8000
    assert_lines ENETUNREACH

    ID=$ID-connected
    docker_start_idle
    docker network disconnect bridge "$ID"
    docker network connect bridge "$ID"
    run -1 --separate-stderr docker exec "$ID" payload visit 192.0.2.1 8000
    assert_lines ENETUNREACH
}
