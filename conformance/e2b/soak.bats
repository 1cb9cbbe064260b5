# Many sandboxes at once. `make check-clients` does a few, and `make soak` 1,000.
# bats file_tags=own

load ../lib/harness
load server
load ../hardening/soak
ROUNDS=$((${SOAK_ROUNDS:-160} / 10))

@test "E2B's server makes and kills sandboxes, and stays the same size" {
    local before
    start_server
    create
    before=$(footprint "$SERVER")
    echo 204 >expected
    # shellcheck disable=SC2016 # for the inner shell
    storm bash -ec 'api=(curl --silent --noproxy "*" -H "X-API-Key: $E2B_API_KEY")
        id=$("${api[@]}" --data "{ }" "$E2B_API_URL/sandboxes" | jq -r .sandboxID)
        "${api[@]}" -X DELETE --write-out "%{http_code}\n" "$E2B_API_URL/sandboxes/$id"'
    assert_equal "$(sbx list --quiet)" "$ID"
    assert_flat "$before" "$SERVER"
}
