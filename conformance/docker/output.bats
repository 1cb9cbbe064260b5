#!/usr/bin/env bats
# The cap under Docker: no loss looks like a success, and servers keep working.
# bats file_tags=own
# shellcheck disable=SC2154 # bats' run sets stderr

load ../lib/docker

@test "an archive above the cap fails, from run and from exec, and arrives whole under a larger one" {
    local status=0
    mkdir data
    payload noise 3000000 1 >data/file
    docker_run --network none -v "$WORK/data:/data" "$IMAGE" tar -C /data -c file >cut.tar 2>err ||
        status=$?
    assert_equal "$status" 123
    assert_contains "$(<err)" 'the command itself succeeded' AGENTSBX_OUTPUT
    run ! tar -tf cut.tar
    docker_start_idle --network none -v "$WORK/data:/data"
    status=0
    docker exec "$ID" tar -C /data -cz file >cut.tar.gz 2>err || status=$?
    assert_equal "$status" 123
    docker exec -e AGENTSBX_OUTPUT=4m "$ID" tar -C /data -c file | tar -xO | cmp - data/file
}

@test "the log of a server that is past the cap shows its last words" {
    docker run --detach --runtime agentsbx --name "$ID" --network none "$IMAGE" \
        sh -c 'seq 200000; echo FATAL; sleep 100'
    background "$DOCKER" logs --follow "$ID" >log 2>err
    await text log FATAL
    assert_contains "$(<log)" '[agentsbx: 223941 bytes dropped]'
    assert_equal "$(docker inspect --format '{{.State.Status}}' "$ID")" running
}

@test "an MCP server from npm answers 1,000 requests with replies of 50 kB" {
    local server folder mounts=()
    server=$("$BATS_TEST_DIRNAME/install-mcp-server")
    deadline $((TEST_SECONDS * 3))
    mkdir data
    seq -w 10000 | head -c 50000 >data/text
    # The image has no node, so it borrows this machine's.
    for folder in /usr /lib /lib64; do
        [[ ! -d $folder ]] || mounts+=(-v "$folder:$folder:ro")
    done
    run -0 --separate-stderr python3 "$BATS_TEST_DIRNAME/mcp_client.py" 1000 /data/text data/text \
        "$DOCKER" run --rm -i --runtime=agentsbx --network none --log-driver none "${mounts[@]}" \
        -v "$server:/server:ro" -v "$WORK/data:/data:ro" "$IMAGE" \
        /usr/bin/node /server/node_modules/.bin/mcp-server-filesystem /data
    assert_lines '1000 replies'
    assert_lacks "$stderr" agentsbx:
}
