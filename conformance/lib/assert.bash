# shellcheck shell=bash
# Assertions. Each says what it expected and what it got.

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "expected: $2" "     got: $1"
}

# assert_contains TEXT PIECE...
assert_contains() {
    local piece
    for piece in "${@:2}"; do
        [[ $1 == *"$piece"* ]] || fail "expected to find: $piece" "in: $1" || return
    done
}

# assert_lacks TEXT PIECE...
assert_lacks() {
    local piece
    for piece in "${@:2}"; do
        [[ $1 != *"$piece"* ]] || fail "expected not to find: $piece" "in: $1" || return
    done
}

# assert_matches TEXT REGEX
assert_matches() {
    [[ $1 =~ $2 ]] || fail "expected to match: $2" "got: $1"
}

# assert_lines LINE...: the whole of $output.
assert_lines() {
    local IFS=$'\n'
    assert_equal "$output" "$*"
}

# assert_json TEXT FILTER: the jq filter gives true.
assert_json() {
    [[ $(jq "$2" <<<"$1") == true ]] || fail "expected: $2" "of: $1"
}

# assert_error PIECE...: the last `run` failed, with one line that holds each piece.
assert_error() {
    ((status != 0)) || fail "expected a failure" "got: $output" || return
    is_peer || [[ $output != *$'\n'* ]] || fail "expected one line" "got: $output" || return
    assert_contains "$output" "$@"
}
