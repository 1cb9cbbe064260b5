# bats file_tags=criu,root,own
load ../podman/suite

@test "podman container checkpoint and restore keep a sandbox's memory, log and isolation" {
    # shellcheck disable=SC2016 # the container's shell expands them
    podman run --detach --name box --log-opt "path=$WORK/box.log" "$IMAGE" sh -c \
        'mkfifo /dev/lines; x=1; echo ready; read -r line </dev/lines
         echo "$x $line" $(ls /sys/class/net); exit 7'
    await text "$WORK/box.log" ready
    podman container checkpoint box
    podman container restore box
    podman exec --detach box sh -c 'echo restored >/dev/lines'
    assert_equal "$(podman wait box)" 7
    run -0 podman logs box
    assert_lines ready '1 restored lo'
    assert_json "$(podman_record box)" '.reason == "exited" and .exitCode == 7'
}
