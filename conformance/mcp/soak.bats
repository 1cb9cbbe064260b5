# Many calls at once. `make check` does a few, and `make soak` 1,000.

load mcp
load ../hardening/soak
ROUNDS=$((${SOAK_ROUNDS:-160} / 10))

@test "the MCP server answers each call once, and stays the same size" {
    local descriptors memory round
    deadline $((TEST_SECONDS + ROUNDS))
    start_server
    succeeds run '{"command":"true"}'
    read -r descriptors memory < <(footprint "$SERVER")
    for ((round = 1; round <= ROUNDS; round++)); do
        send "$(request "$round" run "{\"command\":\"echo round $round.\"}")"
        # Eight calls are under way at a time.
        ((round <= 8)) || { receive && echo "$ANSWER" >>answered; }
    done
    for round in {1..8}; do receive && echo "$ANSWER" >>answered; done
    assert_equal "$(jq '.id as $id | select(.result.content[0].text | contains("round \($id).")).id' \
        answered | sort -n)" "$(seq "$ROUNDS")"
    # It keeps a socket for each of up to 16 workers.
    assert_flat "$((descriptors + 16)) $memory" "$SERVER"
}
