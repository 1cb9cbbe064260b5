# The store of records and the audit log as they grow, and when they are damaged.
# bats file_tags=own

load ../lib/harness
load records
PROFILE=standard

# Sets EXECS to the folder of the exec records of the container ID.
find_execs() {
    local folders=("$RECORDS/sandboxes/$ID"/*)
    EXECS=${folders[0]}/execs
}

# copy_record EXEC COUNT: makes that many older records of a real one, to spare running them.
copy_record() {
    find_execs
    python3 - "$EXECS" "$@" <<'END'
import os, sys
os.chdir(sys.argv[1])
for number in range(int(sys.argv[3])):
    if not os.path.exists(f"exec-{number:016x}"):
        os.link(sys.argv[2], f"exec-{number:016x}")
END
}

new_exec() {
    sbx exec --json "$ID" "$@" | jq -r .execId
}

# shellcheck disable=SC2046 # one word for each pid
await_upkeep() {
    await exit $(pgrep --exact agentsbx-upkeep || echo 4194304)
}

@test "a busy sandbox pushes out its own oldest records, and none of its neighbour's" {
    local own=$ID first last
    SBX_FLAGS=(--set output=none)
    start_neighbour
    sbx exec "$ID-neighbour" true
    sbx delete --force "$ID-neighbour"
    start_idle
    first=$(new_exec true)
    copy_record "$first" 17000
    # So much output is sure to start the pruning.
    last=$(sbx exec --background "$ID" head -c 9000000 /dev/zero)
    sbx logs --exec "$last" --follow "$ID" >/dev/null
    await_upkeep

    run sbx result --exec exec-0000000000000000 "$ID"
    assert_error 'no record'
    sbx result --exec "$first" "$ID"
    sbx result --exec "$last" "$ID"
    sbx delete --force "$ID"
    assert_record '.args == ["payload", "idle"]'
    ID=$own-neighbour assert_record '.signal == 9'
    assert_json "$(sbx result --execs "$own-neighbour")" 'map(.args) == [["true"]]'
}

@test "a busy sandbox pushes out its own oldest audit entries, and none of its neighbour's" {
    local turn log entry
    start_neighbour
    start_idle
    sbx exec "$ID" true "$(printf %016000d 0)"
    entry=$(grep 0000000000 "$RECORDS/audit.jsonl")
    for turn in 1 2 3; do
        yes "$entry" | head -n 2100 >>"$RECORDS/audit.jsonl"
        exec {log}<"$RECORDS/audit.jsonl"
        sbx exec "$ID" echo "turn-$turn"
        # The process that turns the log over holds this lock.
        flock "$log"
        exec {log}<&-
        grep -q "turn-$turn" "$RECORDS/audit.1.jsonl"
    done
    assert_equal "$(grep -hv 0000000000 "$RECORDS/audit.2.jsonl" |
        jq -r 'select(.event == "start") | "\(.id) \(.args[1])"')" "$ID-neighbour idle
$ID turn-2"
    (($(stat -c %s "$RECORDS/audit.2.jsonl") <= 32 << 20))
}

@test "one record takes the same system calls among 5,000 execs as among 50" {
    local exec count
    start_idle
    exec=$(new_exec true)
    sbx delete --force "$ID"
    for count in 50 5000; do
        copy_record "$exec" "$count"
        # It lists each call, and never reaches the one that it is to fail.
        SBX_WRAPPER=(inject "main-$count" 0 1000000 fail)
        assert_record '.signal == 9'
        SBX_WRAPPER=(inject "exec-$count" 0 1000000 fail)
        assert_json "$(sbx result --exec "$exec" "${ID%?}")" '.args == ["true"]'
    done
    grep -q getdents64 main-50
    diff main-50 main-5000
    diff exec-50 exec-5000
    SBX_WRAPPER=()
    assert_json "$(sbx result --execs "$ID")" 'length == 5001'
}

@test "a damaged record is skipped with a warning" {
    local damaged damage
    start_idle
    sbx exec "$ID" echo first
    damaged=$(new_exec true)
    sbx exec "$ID" echo last
    find_execs
    for damage in '' '{"reason": "exi' '\0\0\0\n' '[]\n' '{"reason": "exited"}\nnonsense\n'; do
        printf %b "$damage" >"$EXECS/$damaged"
        run -0 --separate-stderr sbx result --execs "$ID"
        assert_json "$output" 'map(.args[1]) == ["first", "last"]'
        assert_contains "$stderr" warning "$damaged" damaged
        run sbx result --exec "$damaged" "$ID"
        assert_error damaged
    done
}

@test "a reader never sees half a record while execs come and go" {
    local writers=() round
    start_idle
    for round in {1..16}; do
        sbx_background exec "$ID" true "$(printf %016000d "$round")"
        writers+=($!)
        sbx result --execs "$ID" >>lists 2>>warnings
    done
    wait "${writers[@]}"
    sbx result --execs "$ID" >>lists
    assert_equal "$(<warnings)" ''
    assert_json "$(jq --slurp 'map(map(.reason))' lists)" \
        '(last | length) == 16 and (flatten | unique) == ["exited"]'
}