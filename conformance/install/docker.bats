# A running dockerd takes up what `agentsbx setup docker --apply` wrote.

load ../lib/docker

@test "after setup and a reload, a profile is a runtime and the old runtimes remain" {
    write_policy '{"profiles": {"brief": {"timeout": "500ms"}}}'
    "$AGENTSBX" setup docker --apply --config "$ENGINE/daemon.json"
    kill -HUP "$(</run/docker.pid)"
    await text "$ENGINE/dockerd.log" 'Reloaded configuration'
    run -124 docker run --rm --runtime agentsbx-brief "$IMAGE" payload idle
    run -0 docker run --rm --runtime agentsbx-off "$IMAGE" ls /sys/class/net
    assert_lines eth0 lo
}
