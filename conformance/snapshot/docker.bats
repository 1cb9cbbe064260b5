# bats file_tags=own,root
load ../lib/docker

setup_file() {
    docker_runtime ephemeral --set root=ephemeral
    docker_start
}

@test "diff and cp see the layer of an engine's container, the engine does not, and snapshot refuses" {
    docker_start_idle --runtime ephemeral
    docker exec "$ID" sh -c 'echo new >/new'
    assert_lacks "$(docker diff "$ID")" /new
    run ! docker cp "$ID:/new" out

    id=$(docker inspect --format '{{.Id}}' "$ID")
    ours=("$AGENTSBX" --root /run/docker/runtime-runc/moby)
    assert_equal "$("${ours[@]}" diff "$id")" 'A /new'
    "${ours[@]}" cp "$id:/new" out
    assert_equal "$(<out)" new
    run "${ours[@]}" snapshot --files-only --store store "$id" one
    assert_error 'container engine'
}
