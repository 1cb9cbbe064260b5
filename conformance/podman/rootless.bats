# Rootless Podman with systemd and cgroup v2, which the VM has. Podman is slow under emulation, so
# each test takes one container through much of what the other files here try as root.
# shellcheck disable=SC2016 # the container's variables
# bats file_tags=rootless,systemd

load suite

@test "a rootless sandbox with --userns=keep-id: exec, a terminal, health, stats, update, records" {
    mkdir shared
    write_policy '{"default": "mine", "profiles": {"mine": {"output": "5k"}}}'
    podman_idle --userns=keep-id --volume "$WORK/shared:/mnt" --annotation io.agentsbx.memory=64m \
        --health-cmd 'test -e /mnt/made' --health-interval disable
    run -0 podman exec box sh -ec \
        'id -u >/dev/stdout; touch /mnt/made; ls /sys/class/net; cat /sys/fs/cgroup/memory.max'
    assert_lines "$EUID" lo $((64 << 20))
    assert_equal "$(stat -c %u shared/made)" "$EUID"
    podman healthcheck run box

    podman update --memory 32m --memory-swap 32m box
    run -0 terminal expect=$((32 << 20)) -- \
        "${PODMAN:-podman}" exec -it box sh -c 'tty && cat /sys/fs/cgroup/memory.max' 3>&- 4>&-
    run -0 podman stats --no-stream --format '{{.PIDs}} {{.MemUsage}}' box
    assert_matches "$output" '^[1-9] [0-9.]+[kM]B / '

    run -124 podman exec -e AGENTSBX_EXEC_TIMEOUT=1s box sleep 600
    podman stop box
    assert_json "$(podman_record box)" \
        '.exitCode == 42 and .unenforced == [] and .policy.output == "5KiB"'
}

@test "a rootless pod's containers share loopback alone, and one ends at its deadline" {
    podman run --detach --pod new:pod --log-opt "path=$WORK/log" "$IMAGE" \
        payload greet 127.0.0.1 8080 hello
    await text log ready
    run -124 terminal expect=hello -- "${PODMAN:-podman}" run --rm -it --pod pod \
        --annotation io.agentsbx.timeout=10s "$IMAGE" \
        sh -c 'echo "<$(ls /sys/class/net | cat)>"; payload visit 127.0.0.1 8080; sleep 600' 3>&- 4>&-
    assert_contains "$output" '<lo>' 'agentsbx: '
}
