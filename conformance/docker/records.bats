# Why a container ended, through Docker.
# bats file_tags=own,root

load ../lib/docker

# assert_result FILTER: by the short form of the id in the file cid.
assert_result() {
    assert_json "$("$AGENTSBX" result "$(head -c 12 "$WORK/cid")")" "$1"
}

@test "result tells a memory kill from another after docker run --rm" {
    run -137 docker_run --cidfile "$WORK/cid" -m 16m "$IMAGE" payload hog 64
    assert_contains "$output" 'agentsbx: ' memory=16MiB
    assert_result '.reason == "memory" and .signal == 9'
}

@test "disk counts the image's writable layer" {
    run -137 docker_run --cidfile "$WORK/cid" -e AGENTSBX_DISK=4m "$IMAGE" payload fill write /big 256
    assert_contains "$output" 'agentsbx: ' disk=4MiB
    assert_result '.reason == "disk"'
}

@test "disk counts a deleted file on that layer, and /etc/hosts" {
    run -137 docker_run -e AGENTSBX_DISK=4m "$IMAGE" payload fill deleted /big 256
    assert_contains "$output" disk=4MiB
    run -137 docker_run -e AGENTSBX_DISK=4m "$IMAGE" payload fill write /etc/hosts 256
    assert_contains "$output" disk=4MiB
}
