# Many requests with a credential at once. `make check` does a few, and `make soak` 1,000.
# bats file_tags=own,root

load credentials
load ../hardening/soak
ROUNDS=$((${SOAK_ROUNDS:-160} / 10))

@test "each request gets the value once, and the proxy keeps no descriptor" {
    local descriptors memory
    protect
    start_idle
    inside 'call https://api.test/auth'
    find_proxy
    read -r descriptors memory < <(footprint "$PROXY")
    echo "$output" >expected
    sbx_command
    storm "${SBX[@]}" exec "$ID" sh -c "$HELPERS"'call https://api.test/auth'
    assert_value_sent $((ROUNDS + 1))
    # The allocator keeps what 32 connections at a time have needed.
    assert_flat "$descriptors $((memory + 8192))" "$PROXY"
}
