# shellcheck shell=bash
# Loaded in place of the harness: cells in a sandbox that has Debian's Python and Node.

# shellcheck source=conformance/persist/persist.bash
source "${BASH_SOURCE[0]%/*}/../persist/persist.bash"

# start_box [TRY FLAG...], with the policy of SBX_FLAGS, which later commands then don't repeat.
start_box() {
    sbx try --detach --name "$ID" -e PATH=/usr/bin:/bin "$@" -- sleep infinity >/dev/null 2>&1
    SBX_FLAGS=()
}

# py CODE [FLAG...] and js CODE [FLAG...]: print the result.
py() {
    sbx cell --json "${@:2}" "$ID" <<<"$1" || true
}

js() {
    py "$1" --language javascript "${@:2}"
}

# assert_value RESULT VALUE: the cell had no error, and nothing was lost.
assert_value() {
    assert_equal "$(jq -c '[.value, .error, .stateLost]' <<<"$1")" \
        "$(jq -cn --arg value "$2" '[$value, null, false]')"
}

# start_cell CODE [FLAG...]: sets CELL once the code has printed "begun" to the file cell.out.
start_cell() {
    echo "$1" >cell.in
    : >cell.out
    sbx_background cell "${@:2}" "$ID" <cell.in >cell.out 2>&1
    # shellcheck disable=SC2034 # the tests wait for it
    CELL=$!
    await text cell.out begun
}
