# Rootless Podman on pasta, its default network since version 5.
# bats file_tags=own,rootless

load ../podman/suite

@test "on pasta, a sandbox has loopback alone, and a published port reaches it through the gateway" {
    assert_equal "$(podman info --format '{{.Host.RootlessNetworkCmd}}' 2>/dev/null)" pasta
    write_policy '{"profiles": {"web": {"ingress": [8080]}}}'
    use_agentsbx
    podman run --detach --name box --log-opt "path=$WORK/log" --runtime agentsbx-web \
        --network pasta --publish 18080:8080 "$IMAGE" payload greet 0.0.0.0 8080 hello
    await text log ready
    run -0 payload visit 127.0.0.1 18080
    assert_lines hello
    run -0 --separate-stderr podman exec box ls /sys/class/net
    assert_lines lo
}

@test "on pasta, the gateway reaches an allowed server of the host's, and no other port" {
    background payload greet 127.0.0.1 8081 allowed >allowed.out
    background payload greet 127.0.0.1 8082 other >other.out
    await text allowed.out ready
    await text other.out ready
    write_policy '{"profiles": {"out": {"allow": ["127.0.0.1:8081"]}}}'
    use_agentsbx
    run -0 --separate-stderr podman run --rm --runtime agentsbx-out --network pasta:-T,8081,-T,8082 \
        "$IMAGE" sh -c 'payload visit 127.0.0.1 8081; payload visit 127.0.0.1 8082; true'
    assert_lines allowed ECONNREFUSED
}
