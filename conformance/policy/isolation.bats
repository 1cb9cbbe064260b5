#!/usr/bin/env bats
# The key `network`. Each test first shows that level off reaches the server.

load ../lib/harness
PROFILE=standard

# serve ADDRESS: in the tests' own network namespace, which is the host's to the runtime.
serve() {
    background payload greet "$1" 8000 outside >server
    await text server ready
    workload payload visit "$1" 8000
    PROFILE=off run -0 sbx_run
    assert_lines outside
}

# A namespace with a link to the host's, as Podman or a CNI plugin prepares one.
use_engine_network() {
    mkdir -p /run/netns
    host_mount -t tmpfs tmpfs /run/netns
    ip netns add "$ID"
    defer ip netns delete "$ID"
    ip link add engine type veth peer name eth0 netns "$ID"
    defer ip link delete engine
    ip -batch - <<<$'address add 192.0.2.1/24 dev engine\nlink set engine up'
    ip -netns "$ID" -batch - <<<$'address add 192.0.2.2/24 dev eth0\nlink set eth0 up'
    set_namespace network "/run/netns/$ID"
}

# bats test_tags=root,smoke,core
@test "a server on the engine's network is out of reach, from exec too, unless network=engine" {
    use_engine_network
    serve 192.0.2.1
    run -1 --separate-stderr sbx_run
    assert_lines ENETUNREACH
    SBX_FLAGS=(--set network=engine)
    run -0 sbx_run
    assert_lines outside

    SBX_FLAGS=()
    start_idle
    run -1 --separate-stderr sbx exec "$ID" payload visit 192.0.2.1 8000
    assert_lines ENETUNREACH
    run -0 sbx exec "$ID" ls /sys/class/net
    assert_lacks "$output" eth0
}

# bats test_tags=root
@test "the host's loopback is out of reach, though the config shares the host's network" {
    drop_namespace network
    serve 127.0.0.1
    run -1 --separate-stderr sbx_run
    assert_lines ECONNREFUSED
}

# bats test_tags=root
@test "an interface that the engine adds between create and start changes nothing" {
    workload_sh 'ip -o link | grep -c eth0 || true'
    sbx_create
    ip link add late type veth peer name eth0 netns "$PID"
    nsenter --target "$PID" --net ip link show eth0
    sbx start "$ID"
    assert_exit "$PID" 0
    assert_equal "$(<"$OUT")" 0
}

# bats test_tags=smoke
@test "loopback works, and is shared with exec" {
    workload payload greet 127.0.0.1 8000 inside
    sbx_start
    await text "$OUT" ready
    run -0 sbx exec "$ID" payload visit 127.0.0.1 8000
    assert_lines inside
    run -1 payload visit 127.0.0.1 8000
}

# bats test_tags=root
@test "a container that joins another's network gets its loopback, and no more" {
    use_engine_network
    serve 192.0.2.1
    workload payload greet 127.0.0.1 8000 inside
    sbx_start
    await text "$OUT" ready
    use_id "$ID-second"
    set_namespace network "/proc/$PID/ns/net"
    workload sh -c 'payload visit 127.0.0.1 8000; payload visit 192.0.2.1 8000'
    run -1 --separate-stderr sbx_run
    assert_lines inside ENETUNREACH
}

# bats test_tags=root
@test "two containers on the host's network share no loopback" {
    drop_namespace network
    workload payload greet 127.0.0.1 8000 inside
    sbx_start
    await text "$OUT" ready
    use_id "$ID-second"
    workload payload visit 127.0.0.1 8000
    run -1 --separate-stderr sbx_run
    assert_lines ECONNREFUSED
}
