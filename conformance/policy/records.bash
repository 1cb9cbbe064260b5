# shellcheck shell=bash
# For the suites that ask why a command ended.

# assert_record FILTER: of the container ID.
assert_record() {
    assert_json "$(sbx result "$ID")" "$1"
}

# assert_outcome REASON KEY: the notice in $stderr and the record both name the key.
assert_outcome() {
    assert_matches "${stderr?}" "(^|"$'\n'")agentsbx: [^"$'\n'"]*$2="
    assert_record ".reason == \"$1\" and any(.violations[]; .key == \"$2\")"
}

# A sandbox beside the test's own, which must go on answering.
start_neighbour() {
    local own=$ID
    use_id "$own-neighbour"
    start_idle
    use_id "$own"
}

assert_neighbour_answers() {
    assert_equal "$(sbx exec "$ID-neighbour" echo alive)" alive
}

# Sets SUPERVISOR to the pid of the container ID's, which names its socket.
find_supervisor() {
    local sockets=("$STATE_ROOT/$ID"/supervisor.*)
    IFS=. read -r _ SUPERVISOR _ <<<"${sockets[0]##*/}"
    [[ -d /proc/$SUPERVISOR ]]
}

# status_field PID NAME: a number from /proc/PID/status.
status_field() {
    awk -v name="$2:" '$1 == name { print $2 }' "/proc/$1/status"
}

# assert_audit FILTER: of the array of the container ID's entries.
assert_audit() {
    assert_json "$(jq --slurp --arg id "$ID" 'map(select(.id == $id))' "$RECORDS/audit.jsonl")" "$1"
}
