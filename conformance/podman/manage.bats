# Running containers and pods under the default policy.
# shellcheck disable=SC2016,SC2154 # the container's variables; bats' run sets stderr

load suite

@test "exec passes streams, a user and a terminal, and has a deadline and a record of its own" {
    podman_idle
    run -5 --separate-stderr podman exec -i --user 1000 box sh -c 'cat; id -u >&2; exit 5' <<<in
    assert_equal "$output/$stderr" in/1000
    run -0 terminal expect=/dev/pts/ send=$'typed\n' expect='got typed' -- \
        "${PODMAN:-podman}" exec -it box sh -c 'tty; read -r line; echo got "$line"' 3>&- 4>&-
    run -124 podman exec -e AGENTSBX_EXEC_TIMEOUT=500ms box sh -c 'setsid sleep 600 & sleep 600'
    assert_contains "$output" exec-timeout
    run -0 podman exec box ps
    assert_lacks "$output" sleep
    assert_json "$(podman_record box --execs)" \
        'map([.reason, .exitCode])[:3] == [["exited", 5], ["exited", 0], ["timeout", 124]]'
}

@test "a health check follows the container's health" {
    podman_idle --health-cmd 'test ! -e /tmp/ill' --health-interval disable --health-retries 1
    podman healthcheck run box
    podman exec box touch /tmp/ill
    run -1 podman healthcheck run box
    assert_lines unhealthy
}

# bats test_tags=cgroup
@test "stats and top show the sandbox, and update changes its limits" {
    podman_idle
    assert_equal "$(limit_of memory.max memory/memory.limit_in_bytes)" $((2 << 30))
    podman update --memory 100m --memory-swap 100m --cpus 0.5 box
    assert_equal "$(limit_of memory.max memory/memory.limit_in_bytes)" $((100 << 20))
    assert_matches "$(limit_of cpu.max cpu/cpu.cfs_quota_us)" '^50000'
    run -0 podman stats --no-stream --format '{{.PIDs}} {{.MemUsage}}' box
    assert_matches "$output" '^[1-9] [0-9.]+[kM]B / '
    run -0 podman top box args
    assert_contains "$output" 'payload idle'
}

@test "a pod's containers share loopback alone, and its infra container has no deadline" {
    pod=$(podman pod create --name pod)
    write_policy '{"default": "brief", "profiles":
        {"brief": {"timeout": "500ms", "ceiling": {"timeout": "1h"}}}}'
    podman run --detach --pod pod --log-opt "path=$WORK/log" -e AGENTSBX_TIMEOUT=1h "$IMAGE" \
        payload greet 127.0.0.1 8080 hello
    await text log ready
    run -124 podman run --pod pod "$IMAGE" payload idle
    run -0 --separate-stderr podman run --pod pod -e AGENTSBX_TIMEOUT=1h "$IMAGE" \
        sh -c 'ls /sys/class/net; payload visit 127.0.0.1 8080'
    assert_lines lo hello
    assert_stderr ''
    infra=$(podman pod inspect --format '{{.InfraContainerID}}' pod)
    assert_equal "$(podman inspect --format '{{.State.Status}}' "$infra")" running
    podman pod rm --force --time 0 pod
    # On cgroup v1, Podman leaves the pod's own folder in the trees that have no controller.
    find /sys/fs/cgroup -depth -type d -name "$pod" -delete
}
